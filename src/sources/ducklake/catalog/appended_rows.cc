// Moving a table's catalog rows on past appends, without fetching those of its old files.
#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/util/string.h>

#include <string>
#include <string_view>
#include <utility>

#include "sources/ducklake/catalog/table_rows.h"
#include "types/arrays.h"

namespace skipstone::ducklake {
namespace {

// Whether each of the snapshots is logged, and at most added files to the table.
Result<bool> OnlyAppend(sql::Transaction& transaction, int64_t table_id, Interval snapshots) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows log,
      transaction.Select({{"changes_made", SqlType::kText}},
                         "ducklake_snapshot_changes WHERE snapshot_id BETWEEN $1 AND $2",
                         {snapshots.first, snapshots.last}));
  const std::string own = std::to_string(table_id);
  for (int64_t row = 0; row < log.size(); ++row) {
    // A change that gives a name, and no id, may be that of this table.
    if (log.Text(row, 0).find('"') != std::string_view::npos) return false;
    for (const std::string_view change : arrow::internal::SplitString(log.Text(row, 0), ',')) {
      const size_t colon = change.find(':');
      if (colon == change.npos) return false;
      if (change.substr(colon + 1) == own && !change.starts_with("inserted_into_table:"))
        return false;
    }
  }
  return log.size() == snapshots.last - snapshots.first + 1;
}

}  // namespace

Result<std::optional<TableRows>> TableRows::AfterAppends(sql::Transaction& transaction,
                                                         int64_t snapshot) const {
  ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
  if (window.first != newest_snapshot || snapshot <= window.last || files.size() == 0)
    return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const bool only_append,
                        OnlyAppend(transaction, table.id, {window.last + 1, newest}));
  if (!only_append) return std::nullopt;
  // Files of both kinds take their ids from one counter.
  const int64_t last_id = files.Int(files.size() - 1, FileRow::kDataFileId);
  // DuckDB logs no delete of rows that the same transaction has inserted.
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows deletes,
      transaction.Select(
          {{"1"}},
          "ducklake_delete_file WHERE delete_file_id > $1 AND data_file_id > $1 AND table_id = $2",
          {last_id, table.id}));
  // A catalog that was brought back from a backup has other files under the same ids.
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows last,
      transaction.Select({{"1"}}, "ducklake_data_file WHERE data_file_id = $1 AND path = $2",
                         {last_id, std::string(files.Text(files.size() - 1, FileRow::kPath))}));
  if (last.size() == 0) return std::nullopt;
  TableRows rows = *this;
  rows.window = {snapshot, snapshot};
  rows.newest_snapshot = newest;
  ARROW_ASSIGN_OR_RAISE(rows.row_ids_protected, AreRowIdsProtected(transaction, table));
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows added, LoadDataFiles(transaction, rows, last_id));
  const auto has_any = [&](int column) {
    return added.batch()->column(column)->null_count() < added.size();
  };
  if (deletes.size() > 0 || has_any(FileRow::kMappingId) || has_any(FileRow::kFormat))
    return std::nullopt;
  arrow::ArrayDataVector both = files.batch()->column_data();
  for (int i = 0; i < std::ssize(both); ++i) {
    ARROW_ASSIGN_OR_RAISE(both[i], types::Concatenate({both[i], added.batch()->column_data(i)}));
  }
  rows.files = sql::SqlRows(arrow::RecordBatch::Make(files.batch()->schema(),
                                                     files.size() + added.size(), std::move(both)));
  return rows;
}

}  // namespace skipstone::ducklake
