#include "table/live_rows.h"

#include <algorithm>
#include <string>
#include <utility>

#include "table/delete_file.h"
#include "table/embedded_ids.h"

namespace skipstone::table {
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

Result<prune::RowSelection> RowsOfSnapshots(const DataFile& file, Operation& operation) {
  const auto wanted = [&](int64_t id) {
    return id >= file.first_snapshot && id <= file.last_snapshot;
  };
  ARROW_ASSIGN_OR_RAISE(const auto ids, ReadEmbeddedIds(file, kSnapshotIdFieldId, operation));
  if (!ids) return prune::RowSelection({0, wanted(file.snapshot_id) ? file.num_rows : 0});
  prune::RowSelection rows;
  for (int64_t position = 0; position < std::ssize(*ids); ++position) {
    if (wanted((*ids)[position])) rows.Append({position, position + 1});
  }
  return rows;
}

Result<LiveSet> FindLiveRows(const DataFile& file, Operation& operation) {
  const std::vector<int64_t>& inlined = file.deleted_positions;
  if (!inlined.empty() && (inlined.front() < 0 || inlined.back() >= file.num_rows)) {
    return Corrupt(file.identity.path, ": the catalog deletes a row that the file does not have");
  }
  int64_t deletes = std::ssize(inlined);
  std::vector<std::shared_ptr<const DeleteEntries>> stored;
  for (const DeleteFile& each : file.delete_files) {
    ARROW_ASSIGN_OR_RAISE(stored.emplace_back(), ReadDeleteFile(each, file.num_rows, operation));
    deletes += std::ssize(stored.back()->positions);
  }
  // In any order, and maybe more than once.
  const auto for_each_deleted = [&](const auto& visit) {
    std::ranges::for_each(inlined, visit);
    for (const auto& entries : stored) {
      for (size_t i = 0; i < entries->positions.size(); ++i) {
        if (entries->snapshots.empty() || entries->snapshots[i] <= file.last_snapshot) {
          visit(entries->positions[i]);
        }
      }
    }
  };
  prune::RowSelection visible({0, file.num_rows});
  if (file.check_row_snapshots) {
    ARROW_ASSIGN_OR_RAISE(visible, RowsOfSnapshots(file, operation));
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
  return LiveSet(file.check_row_snapshots ? prune::Intersect(kept, visible) : std::move(kept));
}

}  // namespace

Result<std::shared_ptr<const LiveSet>> LiveRows(const DataFile& file, Operation& operation) {
  if (file.picked) {
    prune::RowSelection picked;
    for (const int64_t position : file.picked->positions) picked.Append({position, position + 1});
    return std::make_shared<LiveSet>(std::move(picked));
  }
  const bool hides_rows =
      !file.delete_files.empty() || !file.deleted_positions.empty() || file.check_row_snapshots;
  if (file.inlined || !hides_rows) return nullptr;

  runtime::Cache& cache = operation.runtime().cache;
  const std::string key = CacheKey(file);
  if (auto known = cache.Find<LiveSet>(key)) return known;
  if (auto known = operation.overflow().Find<LiveSet>(key)) return known;
  ARROW_ASSIGN_OR_RAISE(LiveSet found, FindLiveRows(file, operation));
  auto live = std::make_shared<const LiveSet>(std::move(found));
  cache.Insert(key, live, live->memory_bytes());
  if (!cache.Find<LiveSet>(key)) operation.overflow().Insert(key, live, live->memory_bytes());
  return live;
}

prune::RowSelection LiveRowsIn(const LiveSet* live, const parquet::RowGroup& group, bool matched) {
  if (live == nullptr) return prune::RowSelection({0, group.num_rows, matched});
  return live->Between(group.first_row, group.first_row + group.num_rows, matched);
}

prune::RowSelection LiveRowsIn(const prune::RowSelection* live, const parquet::RowGroup& group,
                               bool matched) {
  return RowsBetween(*live, group.first_row, group.first_row + group.num_rows, matched);
}

}  // namespace skipstone::table
