#include "table/live_rows.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "io/wire.h"
#include "runtime/cached.h"
#include "table/delete_file.h"
#include "table/embedded_ids.h"
#include "table/equal_rows.h"

namespace skipstone::table {
namespace {

// Holds all that the answer depends on.
Result<std::string> CacheKey(const DataFile& file) {
  std::string key = file.identity.Key('L');
  const auto add = [&](int64_t number) { key.append(RawBytes(number)); };
  key.push_back('\0');
  for (const RowMask& mask : file.masks) {
    add(static_cast<int64_t>(mask.index()));
    if (const auto* listed = std::get_if<DeletedPositions>(&mask)) {
      add(std::ssize(listed->positions));
      std::ranges::for_each(listed->positions, add);
    } else if (const auto* deletes = std::get_if<DeleteFile>(&mask)) {
      add(deletes->last_snapshot);
      key.append(deletes->Key(0));
    } else if (const auto* equal = std::get_if<EqualityDeletes>(&mask)) {
      uint64_t digests = 0;
      for (const auto& each : equal->files) digests += each->digest;
      add(static_cast<int64_t>(digests));
      io::WireWriter out("mask");
      equal->keys->Write(out);
      ARROW_ASSIGN_OR_RAISE(const std::string written, out.Finish());
      key.append(written);
    } else {
      add(std::get<SnapshotWindow>(mask).first);
      add(std::get<SnapshotWindow>(mask).last);
    }
  }
  return key;
}

Result<prune::RowSelection> RowsOfSnapshots(const DataFile& file, SnapshotWindow window,
                                            Operation& operation) {
  const auto wanted = [&](int64_t id) { return id >= window.first && id <= window.last; };
  ARROW_ASSIGN_OR_RAISE(const auto ids, ReadEmbeddedIds(file, kSnapshotIdFieldId, operation));
  if (!ids) return prune::RowSelection({0, wanted(file.snapshot_id) ? file.num_rows : 0});
  prune::RowSelection rows;
  for (int64_t position = 0; position < std::ssize(*ids); ++position) {
    if (wanted((*ids)[position])) rows.Append({position, position + 1});
  }
  return rows;
}

Result<LiveSet> FindLiveRows(const DataFile& file, Operation& operation) {
  const auto listed = MasksOf<DeletedPositions>(file.masks);
  int64_t deletes = 0;
  for (const DeletedPositions* each : listed) {
    const std::vector<int64_t>& positions = each->positions;
    if (!positions.empty() && (positions.front() < 0 || positions.back() >= file.num_rows)) {
      return Corrupt(file.identity.path, ": the catalog deletes a row that the file does not have");
    }
    deletes += std::ssize(positions);
  }
  std::vector<std::pair<std::shared_ptr<const DeleteEntries>, int64_t>> stored;
  for (const DeleteFile* each : MasksOf<DeleteFile>(file.masks)) {
    ARROW_ASSIGN_OR_RAISE(auto entries, ReadDeleteFile(*each, file.num_rows, operation));
    deletes += std::ssize(entries->positions);
    stored.emplace_back(std::move(entries), each->last_snapshot);
  }
  for (const EqualityDeletes* each : MasksOf<EqualityDeletes>(file.masks)) {
    const auto entries = std::make_shared<DeleteEntries>();
    ARROW_ASSIGN_OR_RAISE(entries->positions, PositionsOfEqualRows(*each, file, operation));
    deletes += std::ssize(entries->positions);
    stored.emplace_back(entries, 0);
  }
  // In any order, and maybe more than once.
  const auto for_each_deleted = [&](const auto& visit) {
    for (const DeletedPositions* each : listed) std::ranges::for_each(each->positions, visit);
    for (const auto& [entries, last_snapshot] : stored) {
      for (size_t i = 0; i < entries->positions.size(); ++i) {
        if (entries->snapshots.empty() || entries->snapshots[i] <= last_snapshot) {
          visit(entries->positions[i]);
        }
      }
    }
  };
  prune::RowSelection visible({0, file.num_rows});
  for (const SnapshotWindow* window : MasksOf<SnapshotWindow>(file.masks)) {
    ARROW_ASSIGN_OR_RAISE(const auto within, RowsOfSnapshots(file, *window, operation));
    visible = prune::Intersect(visible, within);
  }

  if (LiveSet::SuitsBits(file.num_rows, deletes)) {
    LiveSet live(visible, file.num_rows);
    for_each_deleted([&](int64_t position) { live.Remove(position); });
    return live;
  }
  std::vector<int64_t> deleted;
  for_each_deleted([&](int64_t position) { deleted.push_back(position); });
  if (!std::ranges::is_sorted(deleted)) std::ranges::sort(deleted);
  deleted.push_back(file.num_rows);
  prune::RowSelection kept;
  int64_t next = 0;
  for (const int64_t position : deleted) {
    if (position > next) kept.Append({next, position});
    next = position + 1;
  }
  return LiveSet(visible.num_rows() < file.num_rows ? prune::Intersect(kept, visible)
                                                    : std::move(kept));
}

}  // namespace

Result<std::shared_ptr<const LiveSet>> LiveRows(const DataFile& file, Operation& operation) {
  if (file.picked) {
    prune::RowSelection picked;
    for (const int64_t position : file.picked->positions) picked.Append({position, position + 1});
    return std::make_shared<LiveSet>(std::move(picked));
  }
  if (file.masks.empty()) return nullptr;

  ARROW_ASSIGN_OR_RAISE(std::string key, CacheKey(file));
  return runtime::Cached<LiveSet>(
      operation, std::move(key), [&]() -> Result<std::shared_ptr<const LiveSet>> {
        ARROW_ASSIGN_OR_RAISE(LiveSet found, FindLiveRows(file, operation));
        return std::make_shared<const LiveSet>(std::move(found));
      });
}

prune::RowSelection LiveRowsIn(const LiveSet* live, const format::RowGroup& group, bool matched) {
  if (live == nullptr) return prune::RowSelection({0, group.num_rows, matched});
  return live->Between(group.first_row, group.first_row + group.num_rows, matched);
}

}  // namespace skipstone::table
