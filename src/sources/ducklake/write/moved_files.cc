#include "sources/ducklake/write/moved_files.h"

#include <memory>
#include <set>
#include <string>
#include <utility>

#include "io/folder.h"
#include "table/live_rows.h"

namespace skipstone::ducklake {
namespace {

std::set<std::string> StoredPathsOf(const FileList& list) {
  const TableRows& rows = list.rows();
  std::set<std::string> paths;
  for (int64_t file = 0; file < list.num_data_files(); ++file) {
    paths.insert(rows.catalog.Absolute(list.path(file)));
  }
  for (int64_t row = 0; row < rows.delete_files.size(); ++row) {
    paths.insert(rows.catalog.Absolute(list.delete_file(row).identity.path));
  }
  return paths;
}

bool HasLostFiles(const LakeFiles& old, const LakeFiles& present, Operation& operation) {
  if (old.SameFiles(present)) return false;
  const std::set<std::string> listed = StoredPathsOf(present.list);
  for (const std::string& path : StoredPathsOf(old.list)) {
    if (!listed.contains(path) && !io::MayExist(path, operation)) return true;
  }
  return false;
}

// The live rows that were written at `snapshot` or before.
Result<int64_t> CountRowsUpTo(const FileList& list, int64_t snapshot, Operation& operation) {
  int64_t count = 0;
  for (int64_t file = 0; file < list.num_data_files(); ++file) {
    const Interval made = list.snapshots(file);
    if (made.first > snapshot) continue;
    ARROW_ASSIGN_OR_RAISE(table::DataFile data, list.Visible(file));
    if (made.last > snapshot && snapshot < list.snapshot()) {
      data.masks.emplace_back(table::SnapshotWindow{0, snapshot});
      data.live_rows = -1;
    }
    if (data.live_rows < 0) {
      ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(data, operation));
      data.live_rows = live ? live->num_rows() : data.num_rows;
    }
    count += data.live_rows;
  }
  for (const InlinedTable& inlined : list.rows().inlined) {
    for (int64_t row = 0; row < inlined.rows.size(); ++row) {
      count += inlined.rows.Int(row, InlinedRow::kBegin) <= snapshot;
    }
  }
  return count;
}

// A row never comes back under its old snapshot, so equal numbers prove equal rows.
Result<LakeState::Ptr> FindPresentFiles(const LakeState& table, Operation& operation) {
  const TableRows& old = table.rows();
  const int64_t snapshot = table.files().list.snapshot();
  TableRows rows;
  bool has_expired = false;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, old.catalog.BeginRead());
    has_expired = !ResolveSnapshot(transaction, snapshot).ok();
    ARROW_ASSIGN_OR_RAISE(rows, TableRows::Load(old.catalog, transaction, old.table, old.window));
  }
  ARROW_ASSIGN_OR_RAISE(FileList list, FileList::Make(std::move(rows)));
  auto present = std::make_shared<const LakeState>(std::move(list));
  if (!HasLostFiles(table.files(), present->files(), operation)) return nullptr;
  ARROW_ASSIGN_OR_RAISE(const LakeState::Ptr newest, table.Follow(std::nullopt, operation));
  ARROW_RETURN_NOT_OK(newest->files().row_ids.CheckKept());
  ARROW_ASSIGN_OR_RAISE(const int64_t had, CountRowsUpTo(table.files().list, snapshot, operation));
  ARROW_ASSIGN_OR_RAISE(const int64_t has,
                        CountRowsUpTo(present->files().list, snapshot, operation));
  if (has != had) return nullptr;
  if (!has_expired) return present;
  // Expiry drops the files that later deletes ended, and delete files among them, which could make
  // up the number. So no row may have been deleted since.
  ARROW_ASSIGN_OR_RAISE(const int64_t left,
                        CountRowsUpTo(newest->files().list, snapshot, operation));
  return left == had ? present : nullptr;
}

}  // namespace

Result<LakeState::Ptr> InPresentFiles(const LakeState& table, Operation& operation) {
  auto present = FindPresentFiles(table, operation);
  // Any other error only leaves the proof undone.
  if (present.ok() || present.status().IsCancelled()) return present;
  return nullptr;
}

}  // namespace skipstone::ducklake
