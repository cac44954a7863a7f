// The part of Removal that follows its rows from one snapshot to a later one.
#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "sources/ducklake/catalog/conflicts.h"
#include "sources/ducklake/write/read_rows.h"
#include "sources/ducklake/write/removal.h"
#include "table/live_rows.h"

namespace skipstone::ducklake {
namespace {

// Tells whether rows of a later state have changed, and where the others are.
class RowFollower {
 public:
  using Found = std::function<void(int64_t file, int64_t position)>;

  RowFollower(const LakeFiles& then, const LakeFiles& now, Operation& operation)
      : then_(then), now_(now), since_(then.list.snapshot()), operation_(operation) {}

  // The file's number in the later state, or -1.
  int64_t Successor(int64_t file) const {
    return then_.list.is_inlined(file) ? -1 : FindSameFile(now_.list, then_.list, file);
  }

  // Whether a file that has a successor has the same rows there.
  bool IsSame(int64_t file) const {
    const TableRows& rows = then_.list.rows();
    // DuckDB dates its files back, so a handle on the past can see one that holds later changes.
    const bool may_be_newer =
        rows.newest_snapshot > since_ &&
        !RowsWithKey(rows.delete_files, then_.list.Int(file, FileRow::kDataFileId)).empty();
    return !may_be_newer && then_.list.snapshots(file).last <= since_ &&
           IsUntouched(rows, file, now_.list.rows());
  }

  Result<std::vector<int64_t>> LivePositions(int64_t file) const {
    ARROW_ASSIGN_OR_RAISE(const prune::RowSelection live, LiveIn(then_.list, file, operation_));
    return PositionsOf(live);
  }

  Status Follow(int64_t file, std::vector<int64_t> positions, const Found& found) {
    if (positions.empty()) return Status::OK();
    const int64_t same = Successor(file);
    if (same < 0) return FollowIds(file, std::move(positions), found);
    ARROW_ASSIGN_OR_RAISE(const table::DataFile data, now_.list.Visible(same));
    ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(data, operation_));
    for (const int64_t position : positions) {
      if (live && !live->Has(position)) return Changed();
      found(same, position);
    }
    return Status::OK();
  }

 private:
  Status Changed() const {
    return Conflict(then_.list.rows().table,
                    Concat("has had matching rows deleted or updated since snapshot ", since_));
  }

  Status FollowIds(int64_t file, std::vector<int64_t> positions, const Found& found) {
    constexpr size_t kIdsAtOnce = 1 << 20;
    ARROW_ASSIGN_OR_RAISE(auto ids, then_.row_ids.IdsAt(file, std::move(positions), operation_));
    std::ranges::sort(ids);
    if (std::ranges::adjacent_find(ids) != ids.end()) return Changed();
    for (size_t first = 0; first < ids.size(); first += kIdsAtOnce) {
      const auto some = std::span(ids).subspan(first, std::min(kIdsAtOnce, ids.size() - first));
      ARROW_ASSIGN_OR_RAISE(const auto addresses, now_.row_ids.Locate(some, operation_));
      for (const table::RowAddress& row : addresses) {
        if (row.file < 0) return Changed();
        ARROW_ASSIGN_OR_RAISE(const bool is_later, IsLater(row));
        if (is_later) return Changed();
        found(row.file, row.position);
      }
    }
    return Status::OK();
  }

  // An updated row has its id too, but not its snapshot.
  Result<bool> IsLater(const table::RowAddress& row) {
    const auto [entry, is_new] = later_.try_emplace(row.file);
    if (is_new) {
      const Interval made = now_.list.snapshots(row.file);
      if (made.first > since_) return true;
      if (made.last > since_) {
        ARROW_ASSIGN_OR_RAISE(ChangeEvents events,
                              FindEvents(now_.list, row.file, Change::kInsertion,
                                         {since_ + 1, made.last}, {}, operation_));
        entry->second = std::move(events.positions);
      }
    }
    return std::ranges::binary_search(entry->second, row.position);
  }

  const LakeFiles& then_;
  const LakeFiles& now_;
  int64_t since_;
  Operation& operation_;
  std::map<int64_t, std::vector<int64_t>> later_;  // By file: the positions of rows after since_.
};

}  // namespace

Status Removal::MoveOn(const LakeFiles& then, const LakeFiles& now, TableWrite& write) {
  RowFollower follower(then, now, write.operation());
  std::vector<OfFile> before = std::exchange(by_file_, std::vector<OfFile>(now.list.size()));
  files_ = &now.list;
  for (int64_t file = 0; file < std::ssize(before); ++file) {
    OfFile& rows = before[file];
    if (!rows.removes() && rows.kept.empty()) continue;
    ARROW_RETURN_NOT_OK(write.operation().Poll());
    if (const int64_t same = follower.Successor(file); same >= 0 && follower.IsSame(file)) {
      by_file_[same] = std::move(rows);
      continue;
    }
    for (const auto& outdated : {rows.deletes, rows.past}) {
      if (outdated) write.Discard(outdated->file.path);
    }
    ARROW_ASSIGN_OR_RAISE(auto leaving,
                          rows.all ? follower.LivePositions(file) : rows.positions.Sorted());
    ARROW_RETURN_NOT_OK(follower.Follow(file, std::move(leaving),
                                        [&](int64_t to, int64_t at) { Add(to, {at, 1}); }));
    ARROW_RETURN_NOT_OK(follower.Follow(file, rows.kept.Sorted(),
                                        [&](int64_t to, int64_t at) { Keep(to, {at, 1}); }));
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
