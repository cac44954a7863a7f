// Which rows of a file were inserted or deleted in a range of snapshots.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "runtime/operation.h"
#include "sources/ducklake/read/file_list.h"
#include "table/interval_index.h"

namespace skipstone::ducklake {

enum class Change : uint8_t { kInsertion, kDeletion };

struct ChangeEvents {
  std::vector<int64_t> positions;  // Strictly ascending.
  std::vector<int64_t> snapshots;  // One per position.

  size_t size() const { return positions.size(); }
  void Add(int64_t position, int64_t snapshot) {
    positions.push_back(position);
    snapshots.push_back(snapshot);
  }
};

// When a table has its name. To a feed of that name, the table's rows arrive no earlier than
// `begin`, and leave no later than `end`.
struct Tenure {
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  int64_t begin = 0;
  int64_t end = kNever;

  int64_t Clamp(int64_t snapshot) const { return std::clamp(snapshot, begin, end); }
};

// Both require that the list's window starts before `range` and reaches its end, as far as the
// tenure does.

// The part of `range` in which `file` can have such events, if any. Reads nothing.
std::optional<Interval> EventSnapshots(const FileList& files, int64_t file, Change change,
                                       Interval range, Tenure tenure);

Result<ChangeEvents> FindEvents(const FileList& files, int64_t file, Change change, Interval range,
                                Tenure tenure, Operation& operation);

}  // namespace skipstone::ducklake
