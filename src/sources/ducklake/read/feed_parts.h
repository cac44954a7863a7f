// Which rows a range of snapshots changed in one table, and which of the changes are updates.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/memo.h"
#include "sources/ducklake/read/change_events.h"
#include "sources/ducklake/read/feed_tables.h"

namespace skipstone::ducklake {

// The events of one kind in one file.
struct FeedPart {
  int64_t file = 0;
  Change change = Change::kInsertion;
  Interval snapshots;
};

struct ChangedRows {
  ChangeEvents events;
  std::vector<bool> is_update;  // One per event.
};

// Thread-safe, also across fork().
class FeedParts {
 public:
  // Reads nothing.
  FeedParts(std::shared_ptr<const FeedTable> table, Interval range);

  const FeedTable& table() const { return *table_; }
  const std::vector<FeedPart>& parts() const { return parts_; }

  // Whether the part is only inserts, whose snapshots the file gives as it would to any scan.
  Result<bool> IsPlainInsertion(int64_t part, Operation& operation) const;
  // A deletion and an insertion of one row id in one snapshot are an update.
  Result<ChangedRows> Find(int64_t part, Operation& operation) const;

 private:
  using RowVersion = std::pair<int64_t, int64_t>;  // A snapshot and a row id.
  using Versions = std::vector<RowVersion>;

  Result<ChangeEvents> Events(const FeedPart& part, Operation& operation) const;
  Result<std::vector<int64_t>> Partners(const FeedPart& part, Operation& operation) const;
  Result<Versions> VersionsOf(const FeedPart& part, const ChangeEvents& events,
                              Operation& operation) const;
  Result<std::shared_ptr<const Versions>> SortedVersions(int64_t part, Operation& operation) const;

  std::shared_ptr<const FeedTable> table_;
  std::vector<FeedPart> parts_;
  // By Change: the parts of one snapshot, in the order of that, and those of several.
  std::array<std::vector<int64_t>, 2> brief_;
  std::array<std::vector<int64_t>, 2> lasting_;
  Memos<Versions> sorted_versions_;
};

}  // namespace skipstone::ducklake
