#include "sources/ducklake/read/column_evidence.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "sources/ducklake/catalog/bucket.h"
#include "sources/ducklake/text/nested_text.h"
#include "sources/ducklake/text/text_value.h"
#include "table/buckets.h"
#include "table/variant_part.h"

namespace skipstone::ducklake {
namespace {

enum : uint8_t { kMin, kMax, kValues, kNulls, kHasNaN, kShreddedType };

std::vector<sql::SqlColumn> StatisticsColumns() {
  return {{"s.min_value", SqlType::kText},
          {"s.max_value", SqlType::kText},
          {"s.value_count"},
          {"s.null_count"},
          {"s.contains_nan"}};
}

const table::Column& ColumnAt(const table::TableSchema& schema, const filter::ColumnPath& path) {
  const table::Column* column = &schema.columns()[path.indices[0]];
  for (const int index : std::span(path.indices).subspan(1)) column = &column->children[index];
  return *column;
}

// The type as which the bounds of a variant's field are read. Null if they are of no use.
TypePtr TypeOfShredded(std::string_view name) {
  if (name == "varchar") return arrow::utf8();
  if (name == "float64") return arrow::float64();
  const bool is_integer = name == "int8" || name == "int16" || name == "int32" || name == "int64";
  return is_integer ? arrow::int64() : nullptr;
}

// Reads the rows of statistics about one column, or one field of a variant.
class StatisticsReader {
 public:
  StatisticsReader(const FileList& files, const table::Column& column, const sql::SqlRows& rows)
      : files_(files),
        type_(*column.field->type()),
        rows_(rows),
        type_changed_(files.history().TypeEverChanged(column.field_id)) {}

  void Read(int64_t file, int64_t row, prune::Evidence& out) {
    const bool is_added = files_.mapping(file) != nullptr;
    if (const auto min = Bound(row, kMin, is_added)) out.SetMin(file, *min);
    if (const auto max = Bound(row, kMax, is_added)) out.SetMax(file, *max);
    if (rows_.Int(row, kHasNaN) == 0) out.facts[file] |= prune::Evidence::kNoNaNs;
    // For some types DuckDB writes two zeros whatever the data.
    const int64_t values = rows_.Int(row, kValues);
    const int64_t nulls = rows_.Int(row, kNulls);
    if (values >= 0 && nulls >= 0 && values == files_.Int(file, FileRow::kRecords) - nulls) {
      if (nulls == 0) out.facts[file] |= prune::Evidence::kNoNulls;
      if (values == 0) out.facts[file] |= prune::Evidence::kAllNull;
    }
    out.DropIfContradictory(file);
  }

 private:
  std::optional<types::ValueView> Bound(int64_t row, int side, bool is_added) {
    if (rows_.IsNull(row, side)) return std::nullopt;
    const std::string_view text = rows_.Text(row, side);
    // The bounds of an added file are its row groups' bounds, compared as text.
    if (is_added && (type_.id() == arrow::Type::BINARY || !SortsAsText(text))) return std::nullopt;
    // Text of an older type means the same value in the column's type, or does not parse,
    auto value = ParseValue(text, type_, BlobText::kHex, scratch_);
    // except that the shortest text of a float32 is another number as a float64.
    auto* number = value ? std::get_if<double>(&*value) : nullptr;
    if (number != nullptr && (type_changed_ || is_added)) {
      constexpr float kInfinity = std::numeric_limits<float>::infinity();
      *number = std::nextafter(static_cast<float>(*number), side == kMin ? -kInfinity : kInfinity);
    }
    return value;
  }

  bool SortsAsText(std::string_view text) const {
    if (type_.id() != arrow::Type::DATE32 && type_.id() != arrow::Type::TIMESTAMP) return true;
    return text.find('-') == 4 && text.find("(BC)") == std::string_view::npos;
  }

  const FileList& files_;
  const arrow::DataType& type_;
  const sql::SqlRows& rows_;
  bool type_changed_;
  std::string scratch_;
};

}  // namespace

Result<std::shared_ptr<const prune::Evidence>> ColumnEvidence::FileEvidence(
    const filter::ColumnPath& path, std::span<const int64_t> /*undecided*/,
    Operation& operation) const {
  if (files_.schema()->meta_column(path.indices[0])) return nullptr;
  const table::Column* const column = &ColumnAt(*files_.schema(), path);
  if (!column->children.empty()) return nullptr;
  return by_field_id_[column->field_id].GetOrMake(
      [&]() -> Result<std::shared_ptr<const prune::Evidence>> {
        if (files_.history().WasEverReadOnly(column->field_id)) return nullptr;
        return Load(*column, path.indices.size() == 1, operation);
      });
}

Result<std::shared_ptr<const prune::Evidence>> CatalogStatistics::Load(const table::Column& column,
                                                                       bool is_top_level,
                                                                       Operation& operation) const {
  const types::Domain domain = types::DomainOf(*column.field->type());
  ARROW_ASSIGN_OR_RAISE(
      const auto facts,
      files().LoadFacts(StatisticsColumns(),
                        "ducklake_file_column_stats s CROSS JOIN ducklake_data_file f WHERE "
                        "s.column_id = $2 AND s.table_id = $1 AND f.data_file_id = s.data_file_id",
                        {files().rows().table.id, int64_t{column.field_id}}, operation));
  if (!facts) return nullptr;
  auto evidence = std::make_shared<prune::Evidence>(domain, files().size());
  StatisticsReader reader(files(), column, facts->rows);
  const int64_t added_at = files().history().AddedAt(column.field_id);
  ARROW_ASSIGN_OR_RAISE(const auto initial, DefaultValues(column, 1));
  for (int64_t file = 0; file < files().num_data_files(); ++file) {
    const NameMapping* mapping = files().mapping(file);
    if (mapping != nullptr && mapping->path_keys.contains(column.field_id)) {
      const auto value = mapping->Constant(files().path(file), column);
      if (value.ok()) evidence->SetConstant(file, **value, 0);
    } else if (facts->row_of_file[file] >= 0) {
      reader.Read(file, facts->row_of_file[file], *evidence);
    } else if (is_top_level && files().snapshots(file).last < added_at) {
      evidence->SetConstant(file, *initial, 0);
    }
  }
  evidence->Summarize();
  return evidence;
}

Result<std::shared_ptr<const prune::Evidence>> CatalogStatistics::VariantEvidence(
    const filter::ColumnPath& path, Operation& operation) const {
  const table::Column& column = ColumnAt(*files().schema(), path);
  std::string keys;
  for (const std::string& key : path.keys) {
    keys += (keys.empty() ? "" : ".") + sql::QuoteIdentifier(key);
  }
  if (!column.refusal.empty() || keys.find('\0') != keys.npos) return nullptr;
  return shredded_[{column.field_id, keys}].GetOrMake(
      [&] { return LoadShredded(column.field_id, keys, operation); });
}

// A file has a row only if all the values under the keys have one type, which is its own choice.
Result<std::shared_ptr<const prune::Evidence>> CatalogStatistics::LoadShredded(
    int32_t field_id, const std::string& keys, Operation& operation) const {
  std::vector<sql::SqlColumn> columns = StatisticsColumns();
  columns.push_back({"s.shredded_type", SqlType::kText});
  ARROW_ASSIGN_OR_RAISE(
      const auto facts,
      files().LoadFacts(std::move(columns),
                        "ducklake_file_variant_stats s CROSS JOIN ducklake_data_file f WHERE "
                        "s.table_id = $1 AND s.column_id = $2 AND s.variant_path = $3 AND "
                        "f.data_file_id = s.data_file_id",
                        {files().rows().table.id, int64_t{field_id}, keys}, operation,
                        "ducklake_file_variant_stats"));
  if (!facts) return nullptr;
  std::map<arrow::Type::type, std::vector<int64_t>> files_by_type;
  for (int64_t file = 0; file < files().num_data_files(); ++file) {
    const int64_t row = facts->row_of_file[file];
    if (row < 0 || files().mapping(file) != nullptr) continue;
    const TypePtr type = TypeOfShredded(facts->rows.Text(row, kShreddedType));
    if (type) files_by_type[type->id()].push_back(file);
  }
  const auto read = [&](const TypePtr& type, prune::Evidence& out) {
    const table::Column column = {.field = arrow::field("", type), .field_id = field_id};
    StatisticsReader reader(files(), column, facts->rows);
    for (const int64_t file : files_by_type[type->id()])
      reader.Read(file, facts->row_of_file[file], out);
  };
  // Evidence has numbers of one type, so the commoner one is taken.
  const TypePtr number_type =
      files_by_type[arrow::Type::DOUBLE].size() > files_by_type[arrow::Type::INT64].size()
          ? arrow::float64()
          : arrow::int64();
  prune::Evidence numbers(types::DomainOf(*number_type), files().size());
  read(number_type, numbers);
  auto texts = table::EvidenceOfTexts(std::move(numbers), number_type);
  read(arrow::utf8(), *texts);
  return texts;
}

Status CatalogStatistics::NoteGaps(const filter::ColumnPath& path, std::vector<std::string>& notes,
                                   Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(const auto evidence, FileEvidence(path, {}, operation));
  if (!evidence) return Status::OK();
  const int64_t files = this->files().num_data_files();
  const auto lacking = std::count(evidence->facts.begin(), evidence->facts.begin() + files, 0);
  if (lacking > 0) {
    notes.push_back(Concat(lacking, " of ", files, " files have no statistics on ", path.name,
                           " in the catalog."));
  }
  return Status::OK();
}

Result<std::shared_ptr<const prune::Evidence>> PartitionValues::Load(const table::Column& column,
                                                                     bool /*is_top_level*/,
                                                                     Operation& operation) const {
  const sql::SqlRows& keys = files().rows().partition_keys;
  const auto& type = column.field->type();
  // A promotion changes what the text of a value means, and can change its hash.
  if (types::DomainOf(*type) == types::Domain::kNone ||
      files().history().TypeEverChanged(column.field_id)) {
    return nullptr;
  }
  // By key index, then by spec: the number of buckets, or 0 for an identity partition.
  std::map<int64_t, std::map<int64_t, int32_t>> specs_by_index;
  for (int64_t row = 0; row < keys.size(); ++row) {
    const std::string_view transform = keys.Text(row, PartitionKeyRow::kTransform);
    const std::optional<int32_t> count = transform == "identity" ? 0 : BucketCount(transform);
    if (!count || keys.Int(row, PartitionKeyRow::kFieldId) != column.field_id) continue;
    specs_by_index[keys.Int(row, PartitionKeyRow::kIndex)].emplace(
        keys.Int(row, PartitionKeyRow::kPartitionId), *count);
  }
  if (specs_by_index.empty()) return nullptr;

  auto evidence = std::make_shared<prune::Evidence>(types::DomainOf(*type), files().size());
  std::vector<table::Bucket> buckets;
  std::string scratch;
  for (const auto& [index, specs] : specs_by_index) {
    ARROW_ASSIGN_OR_RAISE(
        const auto facts,
        files().LoadFacts({{"v.partition_value", SqlType::kText}},
                          "ducklake_file_partition_value v CROSS JOIN ducklake_data_file f WHERE "
                          "v.table_id = $1 AND v.partition_key_index = $2 AND f.data_file_id = "
                          "v.data_file_id",
                          {files().rows().table.id, index}, operation));
    if (!facts) return nullptr;
    for (int64_t file = 0; file < files().num_data_files(); ++file) {
      const int64_t row = facts->row_of_file[file];
      const auto spec = specs.find(files().Int(file, FileRow::kPartitionId));
      // Nobody has held an added file's rows against its folder's name.
      if (row < 0 || spec == specs.end() || files().mapping(file) != nullptr) continue;
      const std::string_view text = facts->rows.Text(row, 0);
      if (facts->rows.IsNull(row, 0)) {
        evidence->facts[file] = prune::Evidence::kAllNull;
      } else if (spec->second > 0) {
        const auto number = ParseValue(text, *arrow::int32(), BlobText::kRaw, scratch);
        if (!number || std::get<types::Int128>(*number) < 0 ||
            std::get<types::Int128>(*number) >= spec->second) {
          continue;
        }
        buckets.resize(files().size());
        buckets[file] = {static_cast<int32_t>(std::get<types::Int128>(*number)), spec->second};
        evidence->facts[file] |= prune::Evidence::kNoNulls;
      } else if (text != "NULL" && text != kNullPartition) {  // Older writers meant null by these.
        const auto value = ParseValue(text, *type, BlobText::kEscaped, scratch);
        if (!value) continue;
        evidence->SetMin(file, *value);
        evidence->SetMax(file, *value);
        if ((evidence->facts[file] & prune::Evidence::kHasMin) == 0) continue;  // It is NaN.
        evidence->facts[file] |= prune::Evidence::kNoNulls | prune::Evidence::kNoNaNs;
      }
    }
  }
  if (!buckets.empty())
    evidence->may_contain = table::FileBuckets{std::move(buckets), BucketOf, type};
  return evidence;
}

}  // namespace skipstone::ducklake
