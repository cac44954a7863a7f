#include "sources/ducklake/read/name_mapping.h"

#include <arrow/type.h>
#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include <utility>

#include "sources/ducklake/catalog/table_rows.h"
#include "sources/ducklake/text/text_value.h"

namespace skipstone::ducklake {
namespace {

constexpr int64_t kNoParent = -1;
constexpr int kMostDepth = 100;

using RowsByParent = std::map<int64_t, std::vector<int64_t>>;

// Takes each list out of `under` as it goes, so a cycle ends.
std::vector<table::MappedField> FieldsUnder(const sql::SqlRows& rows, RowsByParent& under,
                                            int64_t parent, int depth) {
  std::vector<table::MappedField> fields;
  if (depth > kMostDepth) return fields;
  for (const int64_t row : std::exchange(under[parent], {})) {
    fields.push_back({std::string(rows.Text(row, MappingRow::kSourceName)),
                      static_cast<int32_t>(rows.Int(row, MappingRow::kFieldId)),
                      FieldsUnder(rows, under, rows.Int(row, MappingRow::kId), depth + 1)});
  }
  return fields;
}

}  // namespace

Result<std::shared_ptr<arrow::Array>> NameMapping::Constant(std::string_view path,
                                                            const table::Column& column) const {
  const std::string& key = path_keys.at(column.field_id);
  const auto& type = column.field->type();
  auto folders = arrow::internal::SplitString(path, '/');
  folders.pop_back();
  for (const std::string_view folder : folders) {
    const size_t equals = folder.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view spelled = folder.substr(0, equals);
    if (spelled != key && arrow::util::UriUnescape(spelled) != key) continue;
    const std::string_view text = folder.substr(equals + 1);
    const bool is_null =
        text == kNullPartition ||
        (type->id() != arrow::Type::STRING &&
         (text.empty() || arrow::internal::AsciiEqualsCaseInsensitive(text, "null")));
    if (is_null) return ParseConstant(std::nullopt, type);
    return ParseConstant(arrow::util::UriUnescape(text), type);
  }
  return Error(ErrorKind::kCatalog, "the catalog takes the column ", column.field->name(),
               " from a folder ", key, "=VALUE, and the path has none");
}

Result<std::vector<table::GivenColumn>> NameMapping::Constants(
    std::string_view path, const table::TableSchema& schema) const {
  std::vector<table::GivenColumn> constants;
  for (int i = 0; i < std::ssize(schema.columns()); ++i) {
    const table::Column& column = schema.columns()[i];
    if (!path_keys.contains(column.field_id) || !column.refusal.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(auto value, Constant(path, column));
    constants.push_back({i, std::move(value)});
  }
  return constants;
}

Result<std::map<int64_t, NameMapping>> ReadNameMappings(const sql::SqlRows& rows) {
  std::map<int64_t, NameMapping> mappings;
  std::map<int64_t, RowsByParent> trees;
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (rows.Text(row, MappingRow::kType) != "map_by_name") {
      return Error(ErrorKind::kCatalog, "column mappings of the type '",
                   rows.Text(row, MappingRow::kType), "' are not supported");
    }
    const int64_t id = rows.Int(row, MappingRow::kMappingId);
    RowsByParent& under = trees[id];
    if (rows.Int(row, MappingRow::kIsPartition, 0) != 0) {
      mappings[id].path_keys.emplace(rows.Int(row, MappingRow::kFieldId),
                                     rows.Text(row, MappingRow::kSourceName));
    } else {
      under[rows.Int(row, MappingRow::kParent, kNoParent)].push_back(row);
    }
  }
  for (auto& [id, under] : trees) {
    mappings[id].fields =
        std::make_shared<std::vector<table::MappedField>>(FieldsUnder(rows, under, kNoParent, 0));
  }
  return mappings;
}

}  // namespace skipstone::ducklake
