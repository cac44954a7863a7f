// Every way to change a lake. Each is one snapshot, or leaves the lake as it was.
#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "skipstone/filter.h"
#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

// The files that a write adds to a table which has no rows that they could replace.
// Refuses a row that does not match `where`, and with a `key`, a repeated or null one.
Result<RowChanges> WriteRows(TableWrite& write, arrow::RecordBatchReader& data,
                             const Filter& where = {},
                             const std::optional<std::vector<std::string>>& key = {});
Result<RowChanges> ExamineFiles(TableWrite& write, const std::vector<std::string>& sources);

// `fill` is one of the two above.
Result<LakeState::Ptr> CreateTable(const Catalog& catalog, std::string_view name,
                                   const arrow::Schema& schema, const CreateTableOptions& options,
                                   const std::function<Result<RowChanges>(TableWrite&)>& fill,
                                   Operation& operation);
Result<int64_t> DropTable(const Catalog& catalog, std::string_view name,
                          const WriteOptions& options, Operation& operation);

// The rest fail if their commit id has landed. WriteOnce() makes a result of that.
// These conflict if the table's columns are no longer those of `table`.
Result<Written> AddColumn(const LakeState& table, const arrow::Field& field,
                          const std::shared_ptr<arrow::Array>& default_value,
                          const WriteOptions& options, Operation& operation);
Result<Written> RenameColumn(const LakeState& table, std::string_view name,
                             const std::string& new_name, const WriteOptions& options,
                             Operation& operation);
Result<Written> DropColumn(const LakeState& table, std::string_view name,
                           const WriteOptions& options, Operation& operation);
// `field` has the column's name and its new type.
Result<Written> WidenColumn(const LakeState& table, const arrow::Field& field,
                            const WriteOptions& options, Operation& operation);
Result<Written> RenameTable(const LakeState& table, std::string_view new_name,
                            const WriteOptions& options, Operation& operation);
Result<Written> SetSorting(const LakeState& table, const std::vector<std::string>& keys,
                           const WriteOptions& options, Operation& operation);
Result<Written> SetPartitioning(const LakeState& table, const std::vector<std::string>& keys,
                                const WriteOptions& options, Operation& operation);

// These work on the newest snapshot, whichever one `table` sees.
Result<Written> Append(const LakeState& table, arrow::RecordBatchReader& data,
                       std::optional<Layout> layout, const WriteOptions& options,
                       Operation& operation);
Result<Written> RegisterFiles(const LakeState& table, const std::vector<std::string>& sources,
                              const WriteOptions& options, Operation& operation);
Result<Written> Restore(const LakeState& table, int64_t snapshot, const WriteOptions& options,
                        Operation& operation);
Result<Written> Compact(const LakeState& table, const CompactOptions& options,
                        Operation& operation);

// These work on the rows that `table` sees, and conflict if others have changed what they need.
Result<Written> Delete(const LakeState& table, const Filter& where, const WriteOptions& options,
                       Operation& operation);
Result<Written> Overwrite(const LakeState& table, arrow::RecordBatchReader& data,
                          const Filter& where, std::optional<Layout> layout,
                          const WriteOptions& options, Operation& operation);
Result<Written> Update(const LakeState& table, const std::vector<Assignment>& values,
                       const Filter& where, const WriteOptions& options, Operation& operation);
Result<Written> Merge(const LakeState& table, arrow::RecordBatchReader& data,
                      const std::vector<std::string>& keys, const MergeOptions& options,
                      Operation& operation);

// As WriteRows() binds it.
Result<filter::BoundFilter> BindToColumns(const Filter& where, const TableDefinition& table);

// Makes no snapshot.
Result<ExpireResult> Expire(const Catalog& catalog, const ExpireOptions& options,
                            Operation& operation);

}  // namespace skipstone::ducklake
