// Finds which of many intervals, which may overlap, hold each of many row ids.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace skipstone::table {

// Both ends are included.
struct Interval {
  int64_t first = 0;
  int64_t last = 0;

  bool Holds(int64_t value) const { return first <= value && value <= last; }
  bool Overlaps(const Interval& other) const { return first <= other.last && other.first <= last; }
  bool operator==(const Interval&) const = default;
};

// Immutable.
class IntervalIndex {
 public:
  struct Entry {
    Interval interval;
    int64_t tag = 0;
  };
  using Visitor = std::function<void(const Entry&, std::span<const int64_t> held)>;

  explicit IntervalIndex(std::vector<Entry> entries = {});

  // Visits each entry that holds any of `ids`, with the part of `ids` that it holds.
  // REQUIRES: `ids` ascend.
  void Find(std::span<const int64_t> ids, const Visitor& visit) const {
    Find(0, entries_.size(), ids, visit);
  }
  int64_t memory_bytes() const { return entries_.size() * (sizeof(Entry) + sizeof(int64_t)); }

 private:
  int64_t FillReach(size_t begin, size_t end);
  void Find(size_t begin, size_t end, std::span<const int64_t> ids, const Visitor& visit) const;

  // Sorted by their first values, and read as a search tree whose root is the middle one.
  std::vector<Entry> entries_;
  std::vector<int64_t> reach_;  // The greatest last value in the subtree under each entry.
};

// Appends the runs of ids that count up by one, each tagged with its first position. ids[i] is at
// first_position + i.
void AddRuns(std::span<const int64_t> ids, int64_t first_position,
             std::vector<IntervalIndex::Entry>& runs);

}  // namespace skipstone::table
