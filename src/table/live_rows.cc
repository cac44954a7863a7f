#include "table/live_rows.h"

#include <algorithm>
#include <string>
#include <utility>

#include "table/delete_file.h"
#include "table/embedded_ids.h"

namespace skipstone {
namespace {

// Holds all that the answer depends on.
std::string CacheKey(const DataFile& file) {
  std::string key = file.identity.Key('L');
  const auto add = [&](int64_t number) {
    key.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  key.push_back('\0');
  add(file.check_row_snapshots);
  add(file.first_snapshot);
  add(file.last_snapshot);
  add(std::ssize(file.deleted_positions));
  for (const int64_t position : file.deleted_positions) add(position);
  for (const DeleteFile& deletes : file.delete_files) key.append(deletes.identity.Key('\0'));
  return key;
}

// In any order, and maybe more than once.
Result<std::vector<int64_t>> DeletedPositions(const DataFile& file, Operation& operation) {
  std::vector<int64_t> deleted = file.deleted_positions;
  if (!deleted.empty() && (deleted.front() < 0 || deleted.back() >= file.num_rows)) {
    return Corrupt(file.identity.path, ": the catalog deletes a row that the file does not have");
  }
  for (const DeleteFile& deletes : file.delete_files) {
    ARROW_ASSIGN_OR_RAISE(const auto entries, ReadDeleteFile(deletes, file.num_rows, operation));
    for (size_t i = 0; i < entries->positions.size(); ++i) {
      if (entries->snapshots.empty() || entries->snapshots[i] <= file.last_snapshot) {
        deleted.push_back(entries->positions[i]);
      }
    }
  }
  return deleted;
}

Result<RowSelection> RowsOfSnapshots(const DataFile& file, Operation& operation) {
  const auto wanted = [&](int64_t id) {
    return id >= file.first_snapshot && id <= file.last_snapshot;
  };
  ARROW_ASSIGN_OR_RAISE(const auto ids, ReadEmbeddedIds(file, kSnapshotIdFieldId, operation));
  if (!ids) return RowSelection({0, wanted(file.snapshot_id) ? file.num_rows : 0});
  RowSelection rows;
  for (int64_t position = 0; position < std::ssize(*ids); ++position) {
    if (wanted((*ids)[position])) rows.Append({position, position + 1});
  }
  return rows;
}

}  // namespace

Result<std::shared_ptr<const RowSelection>> LiveRows(const DataFile& file, Operation& operation) {
  const bool hides_rows =
      !file.delete_files.empty() || !file.deleted_positions.empty() || file.check_row_snapshots;
  if (!file.picked && (file.inlined || !hides_rows)) return nullptr;
  auto live = std::make_shared<RowSelection>();
  if (file.picked) {
    for (const int64_t position : file.picked->positions) live->Append({position, position + 1});
    return live;
  }

  Cache& cache = operation.runtime().cache;
  std::string key = CacheKey(file);
  if (auto known = cache.Find<RowSelection>(key)) return known;

  ARROW_ASSIGN_OR_RAISE(auto deleted, DeletedPositions(file, operation));
  if (!std::ranges::is_sorted(deleted)) std::ranges::sort(deleted);
  deleted.push_back(file.num_rows);
  int64_t next = 0;
  for (const int64_t position : deleted) {
    if (position > next) live->Append({next, position});
    next = position + 1;
  }
  if (file.check_row_snapshots) {
    ARROW_ASSIGN_OR_RAISE(const RowSelection visible, RowsOfSnapshots(file, operation));
    *live = Intersect(*live, visible);
  }
  cache.Insert(std::move(key), live, std::ssize(live->ranges()) * int64_t{sizeof(RowRange)});
  return live;
}

bool IsLive(const LiveSet& live, int64_t position) {
  const auto range = std::ranges::upper_bound(live.ranges(), position, {}, &RowRange::end);
  return range != live.ranges().end() && range->begin <= position;
}

RowSelection LiveRowsIn(const RowSelection* live, const RowGroup& group, bool matched) {
  if (live == nullptr) return RowSelection({0, group.num_rows, matched});
  RowSelection rows;
  const int64_t first = group.first_row;
  for (auto range = std::ranges::upper_bound(live->ranges(), first, {}, &RowRange::end);
       range != live->ranges().end() && range->begin < first + group.num_rows; ++range) {
    rows.Append({std::max<int64_t>(range->begin - first, 0),
                 std::min(range->end - first, group.num_rows), matched});
  }
  return rows;
}

}  // namespace skipstone
