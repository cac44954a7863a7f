#include "sources/ducklake/catalog/conflicts.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <string_view>

#include "filter/bound_filter.h"

namespace skipstone::ducklake {
namespace {

// Files name columns by id, so rows written before a column was added, renamed or dropped are as
// good as if they had been committed before that.
bool StillFits(const TableDefinition& then, const TableDefinition& now) {
  return std::ranges::all_of(now.rules, [&](const auto& entry) {
    const auto& [id, rule] = entry;
    const auto old = then.rules.find(id);
    if (old == then.rules.end()) return rule.nullable;
    return old->second.type == rule.type && (rule.nullable || !old->second.nullable);
  });
}

// A column that is called as a meta column is would change what a filter means.
bool HasOnlyGained(const TableDefinition& then, const TableDefinition& now) {
  const auto hides_meta_column = [&](const table::Column& column) {
    return !then.rules.contains(column.field_id) &&
           filter::FindColumn(table::TableSchema(kLakeRules, then.columns).name_schema(),
                              column.field->name())
               .ok();
  };
  const auto is_kept = [&](const auto& entry) {
    const auto found = now.rules.find(entry.first);
    return found != now.rules.end() && found->second == entry.second;
  };
  const auto has_its_type = [&](const table::Column& column) {
    return now.Find(column.field->name())->field->type()->Equals(column.field->type());
  };
  return StillFits(then, now) && std::ranges::all_of(then.rules, is_kept) &&
         std::ranges::all_of(then.columns, has_its_type) &&
         std::ranges::none_of(now.columns, hides_meta_column);
}

// A dropped column that a restore has brought back has values, which rows that were copied without
// it would lose.
Result<bool> HasRegainedColumn(sql::Transaction& transaction, const TableDefinition& then,
                               const TableDefinition& now) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows ended,
      transaction.Select({{"column_id"}},
                         "ducklake_column WHERE table_id = $1 AND end_snapshot <= $2",
                         {then.entry.id, then.snapshot}));
  for (int64_t row = 0; row < ended.size(); ++row) {
    const auto id = static_cast<int32_t>(ended.Int(row, 0));
    if (now.rules.contains(id) && !then.rules.contains(id)) return true;
  }
  return false;
}

bool SameInlinedRows(const InlinedTable& a, const InlinedTable& b) {
  return a.name == b.name && a.rows.batch()->Equals(*b.rows.batch());
}

// Whether no row of these tables, up to `snapshot`, has ended or left the catalog.
Result<bool> AreStillInlined(sql::Transaction& transaction, const Catalog& catalog,
                             const TableEntry& table, const std::vector<InlinedTable>& flushed,
                             int64_t snapshot) {
  if (flushed.empty()) return true;
  ARROW_ASSIGN_OR_RAISE(const TableRows now,
                        TableRows::Load(catalog, transaction, table, {0, snapshot}));
  return std::ranges::all_of(flushed, [&](const InlinedTable& then) {
    return std::ranges::any_of(
        now.inlined, [&](const InlinedTable& rows) { return SameInlinedRows(then, rows); });
  });
}

// A later compaction or flush can put later rows into a file that dates from before.
bool HasNewFiles(const FileList& seen, const sql::SqlRows& now) {
  for (int64_t row = 0; row < now.size(); ++row) {
    if (seen.Find(now.Int(row, FileRow::kDataFileId), now.Text(row, FileRow::kPath),
                  now.Int(row, FileRow::kBytes), row) < 0 ||
        now.Int(row, FileRow::kPartialMax) > seen.snapshot()) {
      return true;
    }
  }
  return false;
}

}  // namespace

int64_t FindSameFile(const FileList& list, const FileList& other, int64_t file) {
  return list.Find(other.Int(file, FileRow::kDataFileId),
                   other.rows().files.Text(file, FileRow::kPath), other.Int(file, FileRow::kBytes),
                   file);
}

bool IsUntouched(const TableRows& then, int64_t file, const TableRows& now) {
  const int64_t id = then.files.Int(file, FileRow::kDataFileId);
  const auto paths = [id](const sql::SqlRows& rows) {
    std::multiset<std::string_view> found;
    for (const int64_t row : RowsWithKey(rows, id)) found.insert(rows.Text(row, FileRow::kPath));
    return found;
  };
  return paths(then.files) == paths(now.files) &&
         paths(then.delete_files) == paths(now.delete_files) &&
         RowsWithKey(then.inlined_deletes, id).size() ==
             RowsWithKey(now.inlined_deletes, id).size();
}

bool HaveSameRows(const FileList& then, const FileList& now) {
  const auto is_untouched = [&](int64_t file) {
    return IsUntouched(then.rows(), file, now.rows());
  };
  return !HasNewFiles(then, now.rows().files) &&
         std::ranges::equal(then.rows().inlined, now.rows().inlined, SameInlinedRows) &&
         std::ranges::all_of(std::views::iota(int64_t{0}, then.num_data_files()), is_untouched);
}

Result<TableEntry> CheckDefinition(sql::Transaction& transaction, const Catalog& catalog,
                                   const TableDefinition& table, int64_t newest,
                                   ColumnChanges allowed) {
  ARROW_ASSIGN_OR_RAISE(TableEntry entry, FindAgain(catalog, transaction, table.entry, newest));
  ARROW_ASSIGN_OR_RAISE(const auto now, TableDefinition::Load(transaction, entry, newest));
  bool fits =
      now.rules == table.rules || (allowed == ColumnChanges::kAnyThatFit && StillFits(table, now));
  if (!fits && allowed == ColumnChanges::kAdditions && HasOnlyGained(table, now)) {
    ARROW_ASSIGN_OR_RAISE(const bool regained, HasRegainedColumn(transaction, table, now));
    fits = !regained;
  }
  if (fits && now.partition_id == table.partition_id) return entry;
  return Conflict(table.entry, Concat("has been altered since snapshot ", table.snapshot));
}

Status CheckConflicts(sql::Transaction& transaction, const Catalog& catalog,
                      const TableDefinition& table, const FileList* seen, const RowChanges& changes,
                      int64_t newest) {
  if (newest == table.snapshot) return Status::OK();
  const auto conflict = [&](std::string_view what) {
    return Conflict(table.entry, Concat(what, " since snapshot ", table.snapshot));
  };
  // A compaction keeps each file's own columns and partition, and decides nothing about rows.
  const bool compacts = changes.compacts();
  const auto allowed = seen == nullptr ? ColumnChanges::kAnyThatFit : ColumnChanges::kNone;
  ARROW_ASSIGN_OR_RAISE(const TableEntry entry,
                        compacts ? FindAgain(catalog, transaction, table.entry, newest)
                                 : CheckDefinition(transaction, catalog, table, newest, allowed));
  if (seen == nullptr) return Status::OK();

  ARROW_ASSIGN_OR_RAISE(const TableRows now,
                        TableRows::Load(catalog, transaction, entry, {newest, newest}));
  if (!compacts && (HasNewFiles(*seen, now.files) ||
                    !std::ranges::equal(seen->rows().inlined, now.inlined, SameInlinedRows))) {
    return conflict("has had rows written or moved");
  }
  ARROW_ASSIGN_OR_RAISE(
      const bool still_inlined,
      AreStillInlined(transaction, catalog, entry, changes.flushed_inlined, seen->snapshot()));
  if (!still_inlined) return conflict("has had inlined rows deleted or moved");
  std::vector<int64_t> touched = compacts ? changes.replaced_files : changes.ended_files;
  for (const auto& [file, deletes] : changes.deletes) touched.push_back(file);
  for (const auto& [file, deletes] : changes.flushed_deletes) touched.push_back(file);
  for (const int64_t file : touched) {
    if (!IsUntouched(seen->rows(), file, now)) {
      return conflict(Concat("has had rows of ", seen->path(file), " deleted or moved"));
    }
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
