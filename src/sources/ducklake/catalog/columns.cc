#include "sources/ducklake/catalog/columns.h"

#include <arrow/array/util.h>
#include <arrow/extension/json.h>
#include <arrow/extension/opaque.h>
#include <arrow/extension/uuid.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/parse_number.h"
#include "base/text.h"
#include "sources/ducklake/text/nested_text.h"
#include "types/fixed_lists.h"

namespace skipstone::ducklake {
namespace {

enum : uint8_t { kColumnId, kBegin, kEnd, kParent, kName, kType, kDefault, kListSize };

constexpr int kDeepestColumn = 100;
constexpr int64_t kAtTop = -1;

using TypePtr = std::shared_ptr<arrow::DataType>;

TypePtr DecimalType(std::string_view name) {
  constexpr std::string_view kPrefix = "decimal(";
  if (!name.starts_with(kPrefix)) return nullptr;
  int precision = 0;
  int scale = -1;
  const char* next = std::from_chars(name.begin() + kPrefix.size(), name.end(), precision).ptr;
  while (next != name.end() && (*next == ',' || *next == ' ')) ++next;
  next = std::from_chars(next, name.end(), scale).ptr;
  if (std::string_view(next, name.end()) != ")" || scale < 0 || scale > precision) return nullptr;
  return arrow::Decimal128Type::Make(precision, scale).ValueOr(nullptr);
}

const std::map<std::string_view, TypePtr>& NamedTypes() {
  using arrow::TimeUnit;
  static const std::map<std::string_view, TypePtr> kTypes = {
      {"boolean", arrow::boolean()},
      {"int8", arrow::int8()},
      {"int16", arrow::int16()},
      {"int32", arrow::int32()},
      {"int64", arrow::int64()},
      {"uint8", arrow::uint8()},
      {"uint16", arrow::uint16()},
      {"uint32", arrow::uint32()},
      {"uint64", arrow::uint64()},
      {"float32", arrow::float32()},
      {"float64", arrow::float64()},
      {"date", arrow::date32()},
      {"time", arrow::time64(TimeUnit::MICRO)},
      {"timetz", arrow::time64(TimeUnit::MICRO)},
      {"time_ns", arrow::time64(TimeUnit::NANO)},
      {"timestamp", arrow::timestamp(TimeUnit::MICRO)},
      {"timestamp_us", arrow::timestamp(TimeUnit::MICRO)},
      {"timestamp_s", arrow::timestamp(TimeUnit::SECOND)},
      {"timestamp_ms", arrow::timestamp(TimeUnit::MILLI)},
      {"timestamp_ns", arrow::timestamp(TimeUnit::NANO)},
      {"timestamptz", arrow::timestamp(TimeUnit::MICRO, "UTC")},
      {"timestamptz_ns", arrow::timestamp(TimeUnit::NANO, "UTC")},
      {"interval", arrow::month_day_nano_interval()},
      {"varchar", arrow::utf8()},
      {"json", arrow::extension::json()},
      {"blob", arrow::binary()},
      {"uuid", arrow::extension::uuid()},
      {"null", arrow::null()},
  };
  return kTypes;
}

// Null unless `name` is a type that we read and do not write.
TypePtr ReadOnlyType(std::string_view name) {
  if (name == "int128" || name == "uint128") return arrow::decimal128(38, 0);
  if (name == "geometry") return arrow::binary();
  return name == "variant" ? arrow::extension::json() : nullptr;
}

TypePtr NestedType(const std::string& name, const std::vector<table::Column>& children,
                   int32_t list_size) {
  arrow::FieldVector fields;
  for (const table::Column& child : children) fields.push_back(child.field);
  if (name == "struct") return arrow::struct_(fields);
  if (name == "list" && fields.size() == 1) {
    return list_size > 0 ? arrow::fixed_size_list(fields[0], list_size) : arrow::list(fields[0]);
  }
  if (name == "map" && fields.size() == 2) return arrow::map(fields[0]->type(), fields[1]);
  return nullptr;
}

// Builds the tree of the rows that are visible at one snapshot.
class TreeBuilder {
 public:
  TreeBuilder(const sql::SqlRows& rows, bool for_reading)
      : rows_(rows), for_reading_(for_reading) {}

  void Add(int64_t row) { rows_under_[rows_.Int(row, kParent, kAtTop)].push_back(row); }

  Result<std::vector<table::Column>> ChildrenOf(int64_t parent, const std::string& prefix,
                                                int depth) {
    std::vector<table::Column> columns;
    for (const int64_t row : rows_under_[parent]) {
      const int64_t id = rows_.Int(row, kColumnId);
      if (id < 0 || !std::in_range<int32_t>(id) || !seen_.insert(id).second ||
          depth > kDeepestColumn) {
        return Error(ErrorKind::kCatalog, "the column ", rows_.Text(row, kName), " has the id ", id,
                     ", which is invalid, repeated or nested too deeply");
      }
      table::Column& column = columns.emplace_back();
      column.field_id = static_cast<int32_t>(id);
      const std::string path = Concat(prefix, rows_.Text(row, kName));
      ARROW_ASSIGN_OR_RAISE(column.children, ChildrenOf(id, path + ".", depth + 1));
      Complete(row, column);
      if (!column.refusal.empty()) {
        column.refusal = Concat("the column ", path, " cannot be read: ", column.refusal,
                                "; name the other columns to read them");
      }
    }
    return columns;
  }

 private:
  void Complete(int64_t row, table::Column& column) const {
    const std::string name = arrow::internal::AsciiToLower(rows_.Text(row, kType));
    const std::string_view size_text = rows_.Text(row, kListSize);
    int32_t size = ParseNumber<int32_t>(size_text).value_or(-1);
    if (size > kMostListSize) size = -1;
    TypePtr type =
        column.children.empty() ? CatalogType(name) : NestedType(name, column.children, size);
    if (!type && for_reading_ && column.children.empty()) type = ReadOnlyType(name);
    const bool is_known = type != nullptr;
    if (!is_known) type = arrow::extension::opaque(arrow::binary(), name, "DuckLake");
    column.field = arrow::field(std::string(rows_.Text(row, kName)), std::move(type));
    if (is_known && name == "geometry") column.field = table::GeometryField(column.field->name());
    // DuckDB stores a NULL as a variant's own null, and reads that as a NULL.
    if (is_known && name == "variant") column.variant = table::Variant::kNullIsMissing;
    const bool has_no_casts = name == "variant" || name == "geometry";
    if (!is_known) {
      column.children.clear();
      column.refusal = Concat("the type ", name, " is not supported");
    } else if (size <= 0 && !rows_.IsNull(row, kListSize)) {
      column.refusal =
          Concat("the catalog gives its lists the size ", QuoteExcerpt(size_text, '\''));
    } else if (const auto former = name == "json" || has_no_casts
                                       ? FormerType(column.field_id, name)
                                       : std::nullopt) {
      column.refusal =
          Concat("the change of type from ", *former, " to ", name, " is not supported");
    } else if (has_no_casts && !rows_.IsNull(row, kDefault)) {
      column.refusal = Concat("a default of the type ", name, " is not supported");
    } else if (!rows_.IsNull(row, kDefault)) {
      const Status parsed =
          ParseDefault(rows_.Text(row, kDefault), column).Value(&column.initial_default);
      if (!parsed.ok()) column.refusal = "its default " + parsed.message();
    }
  }

  // DuckDB lets any type become json, and spells such values in ways of its own. Gives a type
  // that the field has had, if its values are not those of `now` as they are.
  std::optional<std::string> FormerType(int32_t field_id, std::string_view now) const {
    for (int64_t row = 0; row < rows_.size(); ++row) {
      if (rows_.Int(row, kColumnId) != field_id) continue;
      std::string name = arrow::internal::AsciiToLower(rows_.Text(row, kType));
      if (name != now && name != "null" && (name != "varchar" || now != "json")) return name;
    }
    return std::nullopt;
  }

  const sql::SqlRows& rows_;
  bool for_reading_;
  std::map<int64_t, std::vector<int64_t>> rows_under_;
  std::set<int64_t> seen_;
};

}  // namespace

TypePtr CatalogType(const std::string& name) {
  const auto found = NamedTypes().find(name);
  return found == NamedTypes().end() ? DecimalType(name) : found->second;
}

TypePtr WithChildren(const arrow::DataType& type, const std::vector<table::Column>& children) {
  return NestedType(CatalogTypeName(type), children, types::FixedSizeOf(type));
}

std::string CatalogTypeName(const arrow::DataType& type) {
  if (type.id() == arrow::Type::FIXED_SIZE_LIST) return "list";
  if (type.id() == arrow::Type::STRUCT || type.id() == arrow::Type::LIST ||
      type.id() == arrow::Type::MAP) {
    return type.name();
  }
  if (type.id() == arrow::Type::DECIMAL128) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    return Concat("decimal(", decimal.precision(), ",", decimal.scale(), ")");
  }
  // Of two names for one type, the plainer one comes first.
  for (const auto& [name, named] : NamedTypes()) {
    if (named->Equals(type)) return std::string(name);
  }
  return {};
}

Result<sql::SqlRows> ColumnHistory::Load(sql::Transaction& transaction, int64_t table_id) {
  const std::string list_size = Concat(
      "CASE WHEN column_type = 'list' THEN (SELECT min(m.\"value\") FROM ducklake_metadata m "
      "WHERE ",
      "m.scope = 'table' AND m.scope_id = $1 AND m.\"key\" = '", kListSizeOption,
      "' || CAST(column_id AS VARCHAR)) END");
  return transaction.Select({{"column_id"},
                             {"begin_snapshot"},
                             {"end_snapshot"},
                             {"parent_column"},
                             {"column_name", SqlType::kText},
                             {"column_type", SqlType::kText},
                             {"initial_default", SqlType::kText},
                             {list_size, SqlType::kText}},
                            "ducklake_column WHERE table_id = $1 ORDER BY column_order, column_id",
                            {table_id});
}

Result<sql::SqlRows> ColumnHistory::WithoutListSizes(const sql::SqlRows& rows) {
  const arrow::RecordBatch& batch = *rows.batch();
  const auto& field = batch.schema()->field(kListSize);
  ARROW_ASSIGN_OR_RAISE(const auto nulls, arrow::MakeArrayOfNull(field->type(), rows.size()));
  ARROW_ASSIGN_OR_RAISE(auto plain, batch.SetColumn(kListSize, field, nulls));
  return sql::SqlRows(std::move(plain));
}

Result<std::vector<table::Column>> ColumnHistory::At(int64_t snapshot) const {
  return Build(snapshot, /*for_reading=*/false);
}

Result<std::vector<table::Column>> ColumnHistory::ReadableAt(int64_t snapshot) const {
  return Build(snapshot, /*for_reading=*/true);
}

bool ColumnHistory::WasEverReadOnly(int32_t field_id) const {
  for (int64_t row = 0; row < rows_.size(); ++row) {
    if (rows_.Int(row, kColumnId) != field_id) continue;
    if (ReadOnlyType(arrow::internal::AsciiToLower(rows_.Text(row, kType)))) return true;
  }
  return false;
}

Result<std::vector<table::Column>> ColumnHistory::Build(int64_t snapshot, bool for_reading) const {
  TreeBuilder builder(rows_, for_reading);
  for (int64_t row = 0; row < rows_.size(); ++row) {
    if (rows_.Int(row, kBegin) <= snapshot &&
        (rows_.IsNull(row, kEnd) || snapshot < rows_.Int(row, kEnd))) {
      builder.Add(row);
    }
  }
  ARROW_ASSIGN_OR_RAISE(auto columns, builder.ChildrenOf(kAtTop, "", 0));
  if (columns.empty()) {
    return Error(ErrorKind::kCatalog, "the catalog lists no columns at snapshot ", snapshot);
  }
  return columns;
}

bool ColumnHistory::TypeEverChanged(int32_t field_id) const {
  std::set<std::string_view> types;
  for (int64_t row = 0; row < rows_.size(); ++row) {
    if (rows_.Int(row, kColumnId) == field_id) types.insert(rows_.Text(row, kType));
  }
  return types.size() > 1;
}

bool ColumnHistory::TypeCameBack(int32_t field_id) const {
  std::map<int64_t, std::string_view> by_snapshot;
  for (int64_t row = 0; row < rows_.size(); ++row) {
    if (rows_.Int(row, kColumnId) != field_id) continue;
    by_snapshot[rows_.Int(row, kBegin)] = rows_.Text(row, kType);
  }
  std::set<std::string_view> had;
  for (std::string_view last; const auto& [snapshot, type] : by_snapshot) {
    if (std::exchange(last, type) != type && !had.insert(type).second) return true;
  }
  return false;
}

std::vector<int64_t> ColumnHistory::Changes() const {
  std::set<int64_t> snapshots;
  for (int64_t row = 0; row < rows_.size(); ++row) {
    snapshots.insert(rows_.Int(row, kBegin));
    if (!rows_.IsNull(row, kEnd)) snapshots.insert(rows_.Int(row, kEnd));
  }
  return {snapshots.begin(), snapshots.end()};
}

int64_t ColumnHistory::AddedAt(std::optional<int32_t> field_id) const {
  int64_t first = std::numeric_limits<int64_t>::max();
  for (int64_t row = 0; row < rows_.size(); ++row) {
    if (field_id && rows_.Int(row, kColumnId) != *field_id) continue;
    first = std::min(first, rows_.Int(row, kBegin));
  }
  return first;
}

}  // namespace skipstone::ducklake
