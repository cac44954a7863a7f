#include "sources/ducklake/catalog/conflicts.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <set>
#include <string_view>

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

// Whether the file is still there, with the same deletes.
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

}  // namespace

Status CheckConflicts(sql::Transaction& transaction, const Catalog& catalog,
                      const TableDefinition& table, const FileList* seen, const RowChanges& changes,
                      int64_t newest) {
  if (newest == table.snapshot) return Status::OK();
  const auto conflict = [&](std::string_view what) {
    return Conflict(table.entry, Concat(what, " since snapshot ", table.snapshot));
  };
  ARROW_ASSIGN_OR_RAISE(const TableEntry entry,
                        FindAgain(catalog, transaction, table.entry, newest));
  // A compaction keeps each file's own columns and partition, and decides nothing about rows.
  const bool compacts = changes.compacts();
  if (!compacts) {
    ARROW_ASSIGN_OR_RAISE(const auto now, TableDefinition::Load(transaction, entry, newest));
    if (now.partition_id != table.partition_id ||
        !(seen == nullptr ? StillFits(table, now) : now.rules == table.rules)) {
      return conflict("has been altered");
    }
  }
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
