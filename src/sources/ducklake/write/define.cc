// Creating and dropping tables, and appending to them.
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sources/ducklake/catalog/column_changes.h"
#include "sources/ducklake/catalog/commit_ids.h"
#include "sources/ducklake/catalog/schema_changes.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/evolve.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/key_matcher.h"
#include "sources/ducklake/write/once.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/partition_keys.h"
#include "sources/ducklake/write/passing_rows.h"

namespace skipstone::ducklake {
namespace {

// A column of a type that we cannot write stays out of the files, if it is to hold only nulls and
// reads as that from a file that lacks it.
TableDefinition WithoutNeedlessColumns(const TableDefinition& table, const arrow::Schema& data) {
  if (CheckWritable(table).ok()) return table;
  TableDefinition form = table;
  TableDefinition alone = table;
  std::erase_if(form.columns, [&](const table::Column& column) {
    const ColumnRule& rule = table.rules.at(column.field_id);
    const auto is_given = [&](const auto& field) {
      return SameIgnoringCase(field->name(), rule.name);
    };
    alone.columns = {column};
    return !CheckWritable(alone).ok() && rule.nullable && !rule.default_text &&
           !rule.has_initial_default && std::ranges::none_of(data.fields(), is_given) &&
           std::ranges::count(table.partition_keys, column.field_id, &PartitionKey::field_id) == 0;
  });
  return form;
}

// `first_row` is the number in the data of the first of these rows.
Status RefuseOutsiders(const filter::BoundFilter& allowed, const arrow::ArrayDataVector& columns,
                       int64_t first_row) {
  if (allowed.conjuncts.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto passing,
                        PassingRows(allowed, columns[0]->length, 1,
                                    [&](std::span<const int> path) { return columns[path[0]]; }));
  const auto outsider = std::ranges::find(passing, 0);
  if (outsider == passing.end()) return Status::OK();
  return Error(
      ErrorKind::kArgument, "row ", first_row + (outsider - passing.begin()),
      " of the data does not match where, so a repeat would not replace it; nothing was written");
}

Result<LakeState::Ptr> CreateNewTable(const Catalog& catalog, std::string_view name,
                                      const arrow::Schema& schema,
                                      const CreateTableOptions& options,
                                      const std::function<Result<RowChanges>(TableWrite&)>& fill,
                                      Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(NewTable table, NewTable::Plan(catalog, name));
  TableDefinition& definition = table.definition;
  definition.layout = options.layout;
  for (int32_t next_id = 1; const auto& field : schema.fields()) {
    ARROW_ASSIGN_OR_RAISE(table::Column column, LakeColumn(*field));
    ARROW_RETURN_NOT_OK(AppendColumn(std::move(column), field->nullable(), next_id, definition));
  }
  for (const std::string& key : options.partition_by) {
    ARROW_ASSIGN_OR_RAISE(PartitionKey parsed, ParsePartitionKey(key, definition));
    definition.partition_keys.push_back(std::move(parsed));
  }
  for (const std::string& key : options.sort_by) {
    ARROW_ASSIGN_OR_RAISE(definition.sort_keys.emplace_back(), ParseSortKey(key, definition));
  }
  TableWrite write(catalog, definition, operation, options.write);
  ARROW_ASSIGN_OR_RAISE(const RowChanges changes, fill(write));
  const auto create = [&](sql::Transaction& transaction, NewSnapshot& snapshot) -> Status {
    if (const std::string& commit_id = options.write.commit_id; !commit_id.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto twin, FindCreation(catalog, transaction, name, commit_id));
      if (twin) return Conflict(definition.entry, "has been made under this commit id");
    }
    ARROW_RETURN_NOT_OK(InsertTable(transaction, snapshot, table));
    return options.protect_row_ids ? ProtectRowIds(transaction, definition.entry.id) : Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(const WriteResult result, write.Commit(changes, nullptr, create));
  auto state = LakeState::Open(catalog, definition.entry.id, result.snapshot_id);
  if (state.ok()) return state;
  return state.status().WithMessage("the table was created in snapshot ", result.snapshot_id,
                                    ", but cannot be opened: ", state.status().message());
}

// The table that the commit id has made under `name`, as the last snapshot that has it shows it.
Result<std::optional<LakeState::Ptr>> OpenCreated(const Catalog& catalog, std::string_view name,
                                                  const std::string& commit_id) {
  std::optional<CommitRecord> made;
  sql::SqlRows last;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(made, FindCreation(catalog, transaction, name, commit_id));
    if (!made) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(
        last, transaction.Select({{"max(s.snapshot_id)"}},
                                 "ducklake_snapshot s, ducklake_table t WHERE t.table_id = $1 AND "
                                 "s.snapshot_id >= t.begin_snapshot AND (t.end_snapshot IS NULL OR "
                                 "s.snapshot_id < t.end_snapshot)",
                                 {made->table_id}));
  }
  if (last.IsNull(0, 0)) {
    return Error(ErrorKind::kSnapshotExpired, "the commit id made ", name, " in snapshot ",
                 made->snapshot,
                 ", and that table has been dropped and has expired; nothing was written");
  }
  return LakeState::Open(catalog, made->table_id, last.Int(0, 0));
}

}  // namespace

Result<filter::BoundFilter> BindToColumns(const Filter& where, const TableDefinition& table) {
  if (where.empty()) return filter::BoundFilter();
  return filter::Bind(where, *table::TableSchema(kLakeRules, table.columns).arrow_schema());
}

Result<RowChanges> WriteRows(TableWrite& write, arrow::RecordBatchReader& data, const Filter& where,
                             const std::optional<std::vector<std::string>>& key) {
  const TableDefinition form = WithoutNeedlessColumns(write.table(), *data.schema());
  ARROW_ASSIGN_OR_RAISE(const auto fitter, BatchFitter::Make(form, *data.schema()));
  ARROW_ASSIGN_OR_RAISE(const filter::BoundFilter allowed, BindToColumns(where, form));
  KeyMatcher keys(write.operation());
  if (key) ARROW_RETURN_NOT_OK(keys.SetKeys(form, fitter, *key));
  DataWriter writer(write, form);
  int64_t rows = 0;
  ARROW_RETURN_NOT_OK(fitter.Read(data, write.operation(), [&](arrow::ArrayDataVector columns) {
    ARROW_RETURN_NOT_OK(fitter.Complete(columns));
    if (key) ARROW_RETURN_NOT_OK(keys.Add(columns));
    ARROW_RETURN_NOT_OK(RefuseOutsiders(allowed, columns, rows));
    rows += columns[0]->length;
    return writer.Add(columns);
  }));
  ARROW_RETURN_NOT_OK(keys.Seal());
  RowChanges changes;
  ARROW_RETURN_NOT_OK(writer.Finish(changes.added));
  return changes;
}

Result<LakeState::Ptr> CreateTable(const Catalog& catalog, std::string_view name,
                                   const arrow::Schema& schema, const CreateTableOptions& options,
                                   const std::function<Result<RowChanges>(TableWrite&)>& fill,
                                   Operation& operation) {
  const auto landed = [&]() -> Result<std::optional<LakeState::Ptr>> {
    if (const auto table = LakeState::Open(catalog, name, std::nullopt); table.ok()) {
      ARROW_ASSIGN_OR_RAISE(const auto snapshot, FindCommit(**table, options.write.commit_id));
      if (snapshot) return *table;
    }
    return OpenCreated(catalog, name, options.write.commit_id);
  };
  return Once<LakeState::Ptr>(options.write, landed, [&] {
    return CreateNewTable(catalog, name, schema, options, fill, operation);
  });
}

Result<int64_t> DropTable(const Catalog& catalog, std::string_view name,
                          const WriteOptions& options, Operation& operation) {
  const auto landed = [&]() -> Result<std::optional<int64_t>> {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    return FindDrop(catalog, transaction, name, options.commit_id);
  };
  return Once<int64_t>(options, landed, [&]() -> Result<int64_t> {
    TableEntry table;
    {
      ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
      ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
      ARROW_ASSIGN_OR_RAISE(table, catalog.FindTable(transaction, name, newest));
    }
    const auto body = [&](sql::Transaction& transaction, NewSnapshot& snapshot) {
      ARROW_RETURN_NOT_OK(FindAgain(catalog, transaction, table, snapshot.previous()));
      return EndTable(transaction, snapshot, table.id);
    };
    return Committer(table, options, std::string(name)).Commit(catalog, operation, body);
  });
}

Result<Written> Append(const LakeState& table, arrow::RecordBatchReader& data,
                       std::optional<Layout> layout, const WriteOptions& options,
                       Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(TableDefinition definition, LoadDefinition(table, std::nullopt));
  definition.layout = layout.value_or(definition.layout);
  TableWrite write(table.rows().catalog, definition, operation, options);
  ARROW_RETURN_NOT_OK(PlanNewColumns(write, definition, *data.schema()));
  ARROW_ASSIGN_OR_RAISE(const RowChanges changes, WriteRows(write, data));
  ARROW_ASSIGN_OR_RAISE(const WriteResult result, write.Commit(changes, nullptr));
  return Conclude(table, result, operation);
}

}  // namespace skipstone::ducklake
