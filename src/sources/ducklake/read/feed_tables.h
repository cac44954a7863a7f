// The tables that a change feed covers: the one that was asked for, and those that it replaced.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "sources/ducklake/catalog/catalog.h"
#include "sources/ducklake/read/change_events.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone::ducklake {

struct FeedRequest {
  Catalog catalog;
  int64_t table_id = 0;
  Interval range;
  bool include_moved = true;  // Rows that a rewrite only moved to another file, as updates.
};

struct FeedTable {
  FeedTable(FileList list, Tenure when, std::set<int64_t> unwanted)
      : files(std::move(list)), tenure(when), left_out(std::move(unwanted)) {}

  LakeFiles files;
  Tenure tenure;
  std::set<int64_t> left_out;  // Snapshots.
};

using FeedTables = std::vector<std::shared_ptr<const FeedTable>>;

// In the order in which they had the name, so the last is the one that was asked for. An
// ErrorKind::kSnapshotExpired if expiry may have removed some of their changes.
Result<FeedTables> LoadFeedTables(const FeedRequest& request);

}  // namespace skipstone::ducklake
