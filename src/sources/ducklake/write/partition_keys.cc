#include "sources/ducklake/write/partition_keys.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "expr/sql/lexer.h"
#include "sources/ducklake/catalog/bucket.h"
#include "sources/ducklake/read/name_mapping.h"
#include "sources/ducklake/text/text_value.h"
#include "types/calendar.h"
#include "types/value_text.h"

#include "types/arrays.h"
#include "types/cell_reader.h"

namespace skipstone::ducklake {
namespace {

constexpr std::string_view kEpochPrefix = "epoch_";

// A field of the calendar, or a count of whole units since 1970 began. Both are in UTC.
struct TimeField {
  static std::optional<TimeField> Named(std::string_view transform) {
    const bool counts = transform.starts_with(kEpochPrefix);
    if (counts) transform.remove_prefix(kEpochPrefix.size());
    if (transform != "year" && transform != "month" && transform != "day" && transform != "hour") {
      return std::nullopt;
    }
    return TimeField{transform[0], counts};
  }

  bool Fits(types::ValueKind kind) const {
    return types::IsInstant(kind) || (kind == types::ValueKind::kTime && unit == 'h' && !counts);
  }

  // As in DuckDB, infinity has none.
  std::optional<int64_t> Of(types::Int128 ticks, const arrow::DataType& type,
                            const types::ValueType& traits) const {
    if (types::IsInfinite(ticks, type)) return std::nullopt;
    const types::Int128 hours =
        types::FloorQuotient(ticks * traits.tick_nanos, types::kNanosPerDay / 24);
    const auto days = traits.kind == types::ValueKind::kTime
                          ? 0
                          : static_cast<int64_t>(types::FloorQuotient(hours, 24));
    if (unit == 'h') return static_cast<int64_t>(hours) - (counts ? 0 : days * 24);
    const types::CivilDate date = types::CivilDateOf(days);
    if (unit == 'd') return counts ? days : date.day;
    if (unit == 'y') return date.year - (counts ? 1970 : 0);
    return counts ? ((date.year - 1970) * 12) + date.month - 1 : date.month;
  }

  char unit = 'y';
  bool counts = false;
};

Status CheckKey(std::string_view transform, const table::Column& column) {
  const arrow::DataType& type = *column.field->type();
  const std::optional<TimeField> field = TimeField::Named(transform);
  std::vector<const table::Column*> leaves;
  CollectLeaves(column, leaves);
  const bool has_text = std::ranges::all_of(leaves, [](const table::Column* leaf) {
    const arrow::DataType& inner = *leaf->field->type();
    return types::DomainOf(inner) != types::Domain::kNone || inner.id() == arrow::Type::NA;
  });
  if (field ? field->Fits(types::ValueTypeOf(type).kind)
            : has_text && (transform == "identity" || BucketCount(transform))) {
    return Status::OK();
  }
  return Error(ErrorKind::kSchema, "cannot partition by ", transform, " of the column \"",
               column.field->name(), "\", which is ", type);
}

std::vector<expr::Token> Tokens(std::string_view text) {
  std::vector<expr::Token> tokens;
  for (expr::Token token = expr::ReadSqlToken(text, 0); token.kind != expr::Token::Kind::kEnd;
       token = expr::ReadSqlToken(text, token.end())) {
    tokens.push_back(token);
  }
  return tokens;
}

// A top-level column.
const table::Column* ColumnOf(const TableDefinition& table, const PartitionKey& key) {
  const auto found = std::ranges::find(table.columns, key.field_id, &table::Column::field_id);
  return found == table.columns.end() ? nullptr : &*found;
}

Result<ArrayPtr> DisplayTexts(const arrow::ArrayData& values) {
  arrow::StringBuilder texts;
  for (int64_t row = 0; row < values.length; ++row) {
    const std::optional<std::string> text = types::DisplayText(values, row);
    ARROW_RETURN_NOT_OK(text ? texts.Append(*text) : texts.AppendNull());
  }
  ARROW_ASSIGN_OR_RAISE(const auto array, texts.Finish());
  return array->data();
}

Result<ArrayPtr> Transform(ArrayPtr values, const std::string& transform) {
  if (types::DomainOf(*values->type) == types::Domain::kNone) {
    ARROW_ASSIGN_OR_RAISE(values, DisplayTexts(*values));
  }
  if (transform == "identity") return values;
  const arrow::DataType& type = *values->type;
  const types::ValueType traits = types::ValueTypeOf(type);
  const std::optional<int32_t> buckets = BucketCount(transform);
  const std::optional<TimeField> field = TimeField::Named(transform);
  const types::CellReader cells(*values);
  arrow::Int64Builder keys;
  ARROW_RETURN_NOT_OK(keys.Reserve(values->length));
  for (int64_t row = 0; row < values->length; ++row) {
    std::optional<int64_t> key;
    if (!cells.IsNull(row)) {
      key = buckets ? BucketFor(types::ValueAt(cells, traits.domain, row), type, *buckets)
                    : field->Of(cells.Key(row), type, traits);
    }
    key ? keys.UnsafeAppend(*key) : keys.UnsafeAppendNull();
  }
  ARROW_ASSIGN_OR_RAISE(const auto array, keys.Finish());
  return array->data();
}

// The transform's name, or the column's if there is none. One that is taken gains the column's.
std::string FolderKey(const PartitionKey& key, const std::string& column,
                      std::set<std::string>& taken) {
  const auto claim = [&](const std::string& name) {
    return taken.insert(arrow::internal::AsciiToLower(name)).second;
  };
  std::string name =
      key.transform == "identity" ? column : key.transform.substr(0, key.transform.find('('));
  if (claim(name)) return name;
  const std::string longer = Concat(name, "_", column);
  name = longer;
  for (int number = 2; !claim(name); ++number) name = Concat(longer, "_", number);
  return name;
}

}  // namespace

Result<PartitionKey> ParsePartitionKey(std::string_view text, const TableDefinition& table) {
  std::string transform = "identity";
  std::string name(text);
  const std::vector<expr::Token> tokens =
      table.Find(text) ? std::vector<expr::Token>() : Tokens(text);
  if (tokens.size() == 1) {
    name = tokens[0].value;
  } else if (tokens.size() > 1 && tokens[1].Is("(")) {
    transform = arrow::internal::AsciiToLower(tokens[0].text);
    const bool is_bucket = tokens.size() == 6 && tokens[3].Is(",");
    if (is_bucket) transform += Concat("(", tokens[2].text, ")");
    if (!tokens.back().Is(")") ||
        !(is_bucket ? BucketCount(transform).has_value()
                    : tokens.size() == 4 && TimeField::Named(transform).has_value())) {
      return Error(ErrorKind::kArgument, "cannot partition by '", text,
                   "'; give COLUMN, year(COLUMN), month(COLUMN), day(COLUMN), hour(COLUMN) or "
                   "bucket(N, COLUMN)");
    }
    if (transform.starts_with(kEpochPrefix) && !table.is_version_1_1) {
      return Error(ErrorKind::kArgument, "cannot partition by '", text, "' in a DuckLake 1.0 lake");
    }
    name = tokens[tokens.size() - 2].value;
  }
  ARROW_ASSIGN_OR_RAISE(const table::Column* const column, table.Get(name));
  ARROW_RETURN_NOT_OK(CheckKey(transform, *column));
  // DuckDB fails to write a table that has a key twice.
  if (std::ranges::any_of(table.partition_keys, [&](const PartitionKey& key) {
        return key.field_id == column->field_id && key.transform == transform;
      })) {
    return Error(ErrorKind::kArgument, "the partition key '", text, "' is given twice");
  }
  return PartitionKey{column->field_id, transform};
}

Result<SortKey> ParseSortKey(std::string_view text, const TableDefinition& table) {
  SortKey key;
  std::string name(text);
  if (std::vector<expr::Token> tokens = Tokens(text); !table.Find(text) && !tokens.empty()) {
    if (const size_t count = tokens.size();
        count > 2 && tokens[count - 2].Is("nulls") &&
        (tokens.back().Is("first") || tokens.back().Is("last"))) {
      key.nulls_first = tokens.back().Is("first");
      tokens.resize(count - 2);
    }
    if (tokens.size() > 1 && (tokens.back().Is("asc") || tokens.back().Is("desc"))) {
      key.descending = tokens.back().Is("desc");
      tokens.pop_back();
    }
    name = tokens.size() == 1 ? tokens[0].value : text.substr(0, tokens.back().end());
  }
  ARROW_ASSIGN_OR_RAISE(const table::Column* const column, table.Get(name));
  if (!column->children.empty()) {
    return Error(ErrorKind::kSchema, "cannot sort by the column \"", name, "\", which is nested");
  }
  key.expression = sql::QuoteIdentifier(column->field->name());
  return key;
}

Result<arrow::ArrayDataVector> PartitionKeysOf(const TableDefinition& table,
                                               const arrow::ArrayDataVector& columns) {
  arrow::ArrayDataVector keys;
  for (const PartitionKey& key : table.partition_keys) {
    const table::Column* const column = ColumnOf(table, key);
    if (column == nullptr) {
      return Error(ErrorKind::kCatalog, table.entry.name(), " is partitioned by a column it lacks");
    }
    ARROW_RETURN_NOT_OK(CheckKey(key.transform, *column));
    ARROW_ASSIGN_OR_RAISE(keys.emplace_back(),
                          Transform(columns[column - table.columns.data()], key.transform));
  }
  return keys;
}

Result<PartitionValueList> PartitionValuesAt(const TableDefinition& table,
                                             const arrow::ArrayDataVector& keys, int64_t row) {
  PartitionValueList values(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    const types::CellReader cells(*keys[i]);
    if (cells.IsNull(row)) continue;
    const arrow::DataType& type = *keys[i]->type;
    values[i] = types::FormatValue(types::ValueAt(cells, types::DomainOf(type), row), type,
                                   BlobText::kEscaped);
    if (values[i]->find('\0') != std::string::npos) {
      return Error(ErrorKind::kSchema, "column \"",
                   ColumnOf(table, table.partition_keys[i])->field->name(),
                   "\": a partition's value cannot hold a NUL character");
    }
  }
  return values;
}

std::string PartitionFolder(const TableDefinition& table, const PartitionValueList& values) {
  // Readers take the values from the catalog, so a name that a file system refuses is left out.
  constexpr size_t kLongestName = 255;
  constexpr size_t kLongestPath = 1024;
  std::string path;
  std::set<std::string> taken;
  for (size_t i = 0; table.has_partition_folders && i < values.size(); ++i) {
    const PartitionKey& key = table.partition_keys[i];
    const table::Column* const column = ColumnOf(table, key);
    if (column == nullptr) continue;
    const std::string name =
        Concat(arrow::util::UriEscape(FolderKey(key, column->field->name(), taken)), "=",
               values[i] ? arrow::util::UriEscape(*values[i]) : kNullPartition);
    if (name.size() <= kLongestName && path.size() < kLongestPath) path += name + "/";
  }
  return path;
}

void RespellPartition(const TableDefinition& table, PartitionValueList& values) {
  std::string scratch;
  for (size_t i = 0; i < values.size(); ++i) {
    const PartitionKey& key = table.partition_keys[i];
    const table::Column* const column = ColumnOf(table, key);
    if (!values[i] || key.transform != "identity" || column == nullptr) continue;
    const arrow::DataType& type = *column->field->type();
    if (const auto value = ParseValue(*values[i], type, BlobText::kEscaped, scratch)) {
      values[i] = types::FormatValue(*value, type, BlobText::kEscaped);
    }
  }
}

}  // namespace skipstone::ducklake
