#include "sources/ducklake/read/feed_tables.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"
#include "sources/ducklake/read/undone_types.h"

namespace skipstone::ducklake {
namespace {

// What the catalog logs about the snapshots of a feed.
class FeedLog {
 public:
  // Expiry removes the files that no remaining snapshot sees, and with them their part of the feed.
  static Result<FeedLog> Load(sql::Transaction& transaction, Interval range) {
    const auto [first, last] = range;
    // A reader who is up to date asks for the snapshots after the last.
    if (first - 1 != last) ARROW_RETURN_NOT_OK(ResolveSnapshot(transaction, first));
    ARROW_RETURN_NOT_OK(ResolveSnapshot(transaction, last));
    if (first - 1 > last) {
      return Error(ErrorKind::kArgument, "the changes start at snapshot ", first,
                   ", which is after their end, ", last);
    }
    FeedLog log;
    ARROW_ASSIGN_OR_RAISE(
        log.rows_, transaction.Select(
                       {{"s.snapshot_id"}, {"c.changes_made", SqlType::kText}},
                       "ducklake_snapshot s LEFT JOIN ducklake_snapshot_changes c ON c.snapshot_id "
                       "= s.snapshot_id WHERE s.snapshot_id BETWEEN $1 AND $2 ORDER BY 1",
                       {first - 1, last}));
    log.has_previous_ = log.rows_.Int(0, 0) < first;
    int64_t expected = first;
    for (int64_t row = log.first_row(); row < log.rows_.size(); ++row, ++expected) {
      if (log.rows_.Int(row, 0) == expected) continue;
      return Error(ErrorKind::kSnapshotExpired, "snapshot ", expected, ", between ", first, " and ",
                   last, ", has expired, and its changes with it");
    }
    return log;
  }

  // Whether the snapshot before the range remains.
  bool has_previous() const { return has_previous_; }
  bool StartsWith(std::string_view kind, int64_t table_id) const {
    return Has(first_row(), Concat(kind, ":", table_id, ","));
  }
  bool StartsWithDrop() const { return Has(first_row(), "dropped_table:"); }

  std::set<int64_t> Rewrites(int64_t table_id) const {
    const std::string entry = Concat("rewrite_delete:", table_id, ",");
    std::set<int64_t> snapshots;
    for (int64_t row = first_row(); row < rows_.size(); ++row) {
      if (Has(row, entry)) snapshots.insert(rows_.Int(row, 0));
    }
    return snapshots;
  }

 private:
  int64_t first_row() const { return has_previous_ ? 1 : 0; }
  bool Has(int64_t row, std::string_view start) const {
    return Concat(",", rows_.Text(row, 1), ",").find(Concat(",", start)) != std::string::npos;
  }

  sql::SqlRows rows_;
  bool has_previous_ = false;
};

struct NameHolder {
  TableEntry table;
  Tenure tenure;
};

// The tables that have the name of `table` at some snapshot from before `range` to its end, where
// `table` has it. One that is renamed and renamed back, with no other in between, keeps its tenure.
Result<std::vector<NameHolder>> HoldersOfName(const Catalog& catalog, sql::Transaction& transaction,
                                              const TableEntry& table, Interval range) {
  enum : uint8_t { kTableId, kBegin, kEnd };
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"table_id"}, {"begin_snapshot"}, {"end_snapshot"}},
                         "ducklake_table WHERE lower(table_name) = lower($3) AND begin_snapshot <= "
                         "$2 AND (end_snapshot IS NULL OR (end_snapshot >= $1 AND end_snapshot > "
                         "begin_snapshot)) ORDER BY 2",
                         {range.first, range.last, table.table_name}));
  std::vector<NameHolder> holders;
  for (int64_t row = 0; row < rows.size(); ++row) {
    const Tenure tenure = {rows.Int(row, kBegin), rows.Int(row, kEnd, Tenure::kNever)};
    TableEntry entry = table;
    if (rows.Int(row, kTableId) != table.id) {
      // One that is still there is another schema's.
      if (tenure.end > range.last) continue;
      ARROW_ASSIGN_OR_RAISE(entry,
                            catalog.FindTable(transaction, rows.Int(row, kTableId), tenure.begin));
      if (!SameIgnoringCase(entry.name(), table.name())) continue;
    }
    if (!holders.empty() && holders.back().table.id == entry.id) {
      holders.back().tenure.end = tenure.end;
    } else if (holders.empty() || holders.back().tenure.end <= tenure.begin) {
      holders.push_back({std::move(entry), tenure});
    }
  }
  if (holders.empty() || holders.back().table.id != table.id) return std::vector{NameHolder{table}};
  holders.back().tenure.end = Tenure::kNever;
  return holders;
}

// The rows that the first snapshot deleted were last seen by the one before it.
Status CheckStart(const FeedLog& log, const NameHolder& earliest, const FeedRequest& request) {
  if (log.has_previous()) return Status::OK();
  const int64_t first = request.range.first;
  const int64_t id = earliest.table.id;
  // Expiry forgets a dropped table, and with it whether it had this name.
  const bool may_be_replaced =
      earliest.tenure.end == first || (earliest.tenure.begin >= first && log.StartsWithDrop());
  const bool deletes = may_be_replaced || log.StartsWith("deleted_from_table", id) ||
                       log.StartsWith("inlined_delete", id) ||
                       (request.include_moved && log.StartsWith("rewrite_delete", id));
  if (!deletes) return Status::OK();
  return Error(ErrorKind::kSnapshotExpired, "snapshot ", first - 1,
               " has expired, so the rows that snapshot ", first,
               " deleted may be gone; start the changes at ", first + 1);
}

}  // namespace

Result<FeedTables> LoadFeedTables(const FeedRequest& request) {
  const Catalog& catalog = request.catalog;
  const auto [first, last] = request.range;
  FeedLog log;
  std::vector<NameHolder> holders;
  std::vector<TableRows> rows;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(log, FeedLog::Load(transaction, request.range));
    ARROW_ASSIGN_OR_RAISE(const TableEntry table,
                          catalog.FindTable(transaction, request.table_id, last));
    ARROW_ASSIGN_OR_RAISE(holders, HoldersOfName(catalog, transaction, table, request.range));
    ARROW_RETURN_NOT_OK(CheckStart(log, holders[0], request));
    // A table that replaced none is followed under whatever name it had.
    if (holders.size() == 1) holders[0].tenure = {};
    for (const auto& [entry, tenure] : holders) {
      const Interval window = {std::max(first - 1, tenure.begin), std::min(last, tenure.end - 1)};
      ARROW_ASSIGN_OR_RAISE(rows.emplace_back(),
                            TableRows::Load(catalog, transaction, entry, window));
    }
  }
  FeedTables tables;
  for (size_t i = 0; i < holders.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(OtherColumns columns,
                          ColumnsForRange(ColumnHistory(rows[i].columns), rows[i].window));
    ARROW_ASSIGN_OR_RAISE(FileList list, FileList::Make(std::move(rows[i]), std::move(columns)));
    tables.push_back(std::make_shared<const FeedTable>(
        std::move(list), holders[i].tenure,
        request.include_moved ? std::set<int64_t>() : log.Rewrites(holders[i].table.id)));
  }
  return tables;
}

}  // namespace skipstone::ducklake
