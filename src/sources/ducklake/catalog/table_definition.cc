#include "sources/ducklake/catalog/table_definition.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <charconv>
#include <utility>

#include "base/text.h"
#include "expr/column_path.h"
#include "expr/sql/lexer.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/catalog/table_rows.h"

namespace skipstone::ducklake {
namespace {

Status LoadRules(sql::Transaction& transaction, TableDefinition& table) {
  enum : uint8_t { kId, kName, kType, kNullable, kDefault, kDefaultKind, kInitialDefault };
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"column_id"},
                          {"column_name", SqlType::kText},
                          {"column_type", SqlType::kText},
                          {"nulls_allowed"},
                          {"nullif(default_value, 'NULL')", SqlType::kText},
                          {"default_value_type", SqlType::kText},
                          {"initial_default", SqlType::kText}},
                         "ducklake_column c WHERE table_id = $2 AND " + VisibleAtFirstParam("c"),
                         {table.snapshot, table.entry.id}));
  for (int64_t row = 0; row < rows.size(); ++row) {
    table.rules[static_cast<int32_t>(rows.Int(row, kId))] = {
        std::string(rows.Text(row, kName)),
        std::string(rows.Text(row, kType)),
        rows.Int(row, kNullable) != 0,
        std::optional<std::string>(rows.TextOrNull(row, kDefault)),
        rows.Text(row, kDefaultKind) == "expression",
        !rows.IsNull(row, kInitialDefault)};
  }
  return Status::OK();
}

Status LoadKeys(sql::Transaction& transaction, TableDefinition& table) {
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows keys,
                        LoadPartitionKeys(transaction, table.entry.id, table.snapshot));
  for (int64_t row = 0; row < keys.size(); ++row) {
    if (keys.Int(row, PartitionKeyRow::kIsCurrent) == 0) continue;
    table.partition_id = keys.Int(row, PartitionKeyRow::kPartitionId);
    table.partition_keys.push_back({static_cast<int32_t>(keys.Int(row, PartitionKeyRow::kFieldId)),
                                    std::string(keys.Text(row, PartitionKeyRow::kTransform))});
  }
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows sorts,
      transaction.Select({{"e.expression", SqlType::kText},
                          {"e.sort_direction", SqlType::kText},
                          {"e.null_order", SqlType::kText}},
                         Concat("ducklake_sort_expression e JOIN ducklake_sort_info s ON s.sort_id "
                                "= e.sort_id WHERE s.table_id = $2 AND ",
                                VisibleAtFirstParam("s"), " ORDER BY e.sort_key_index"),
                         {table.snapshot, table.entry.id}));
  for (int64_t row = 0; row < sorts.size(); ++row) {
    table.sort_keys.push_back({std::string(sorts.Text(row, 0)), sorts.Text(row, 1) == "DESC",
                               sorts.Text(row, 2) == "NULLS_FIRST"});
  }
  return Status::OK();
}

Status LoadOptions(sql::Transaction& transaction, TableDefinition& table) {
  ARROW_ASSIGN_OR_RAISE(const std::string encrypted,
                        TableOption(transaction, table.entry, "encrypted"));
  if (encrypted == "true") {
    return Error(ErrorKind::kArgument, "cannot write to ", table.entry.name(),
                 ": the lake has the option encrypted, which is not supported");
  }
  ARROW_ASSIGN_OR_RAISE(const std::string layout,
                        TableOption(transaction, table.entry, kLayoutOption));
  if (layout == "compact") table.layout = Layout::kCompact;
  ARROW_ASSIGN_OR_RAISE(const std::string size,
                        TableOption(transaction, table.entry, "target_file_size"));
  std::from_chars(size.data(), size.data() + size.size(), table.target_file_bytes);
  ARROW_ASSIGN_OR_RAISE(const std::string folders,
                        TableOption(transaction, table.entry, "hive_file_pattern"));
  table.has_partition_folders = folders != "false";
  table.is_version_1_1 = IsLakeVersion11(transaction);
  return Status::OK();
}

void AddUnbounded(const std::vector<table::Column>& columns, std::set<int32_t>& ids) {
  for (const table::Column& column : columns) {
    if (ids.contains(column.field_id)) {
      for (const table::Column& child : column.children) ids.insert(child.field_id);
    }
    AddUnbounded(column.children, ids);
  }
}

// The option holds field ids, each of which stands for all below it too.
Status LoadUnbounded(sql::Transaction& transaction, TableDefinition& table) {
  ARROW_ASSIGN_OR_RAISE(const std::string ids,
                        TableOption(transaction, table.entry, "skip_stats_columns"));
  for (const std::string_view text : arrow::internal::SplitString(ids, ',')) {
    int32_t id = -1;
    std::from_chars(text.begin(), text.end(), id);
    if (id >= 0) table.unbounded_fields.insert(id);
  }
  AddUnbounded(table.columns, table.unbounded_fields);
  return Status::OK();
}

// A writer handles whole columns, so what is refused in a field is refused in all above it.
void SpreadRefusals(table::Column& column) {
  for (table::Column& child : column.children) {
    SpreadRefusals(child);
    if (column.refusal.empty()) column.refusal = child.refusal;
  }
}

}  // namespace

std::optional<std::string> SortKey::column() const {
  const expr::Token name = expr::ReadSqlToken(expression, 0);
  if (!name.is_name() || name.end() != expression.size()) return std::nullopt;
  return name.value;
}

Result<TableDefinition> TableDefinition::Load(sql::Transaction& transaction, TableEntry entry,
                                              int64_t snapshot) {
  TableDefinition table = {std::move(entry), snapshot};
  ARROW_RETURN_NOT_OK(LoadOptions(transaction, table));
  if (table.entry.id < 0) return table;
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows columns,
                        ColumnHistory::Load(transaction, table.entry.id));
  ARROW_ASSIGN_OR_RAISE(table.columns, ColumnHistory(columns).At(snapshot));
  for (table::Column& column : table.columns) SpreadRefusals(column);
  ARROW_RETURN_NOT_OK(LoadUnbounded(transaction, table));
  ARROW_RETURN_NOT_OK(LoadRules(transaction, table));
  ARROW_RETURN_NOT_OK(LoadKeys(transaction, table));
  return table;
}

const table::Column* TableDefinition::Find(std::string_view name) const {
  const table::Column* loose = nullptr;
  for (const table::Column& column : columns) {
    if (column.field->name() == name) return &column;
    if (SameIgnoringCase(column.field->name(), name)) loose = &column;
  }
  return loose;
}

Result<const table::Column*> TableDefinition::Get(std::string_view name) const {
  if (const table::Column* column = Find(name)) return column;
  expr::ColumnPath path;
  ARROW_RETURN_NOT_OK(
      expr::DescendByName(*table::TableSchema(kLakeRules, columns).arrow_schema(), name, path));
  return &columns[path.indices[0]];
}

void CollectLeaves(const table::Column& column, std::vector<const table::Column*>& leaves) {
  if (column.children.empty()) leaves.push_back(&column);
  for (const table::Column& child : column.children) CollectLeaves(child, leaves);
}

}  // namespace skipstone::ducklake
