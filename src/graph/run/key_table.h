// A hash table that numbers distinct tuples of values 0, 1, 2... in the order first seen.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/run/values.h"

namespace skipstone::graph {

// Null equals null. Every call must give columns of the same types, at least one, of equal length.
// Threads may share it while nobody inserts.
class KeyTable {
 public:
  using Keys = std::span<const Values* const>;
  static constexpr int64_t kMostTagged = INT32_MAX;

  KeyTable() = default;
  // With room for more than `most_tagged` keys, its numbers take 64 bits and it is slower.
  // REQUIRES: most_tagged <= kMostTagged
  explicit KeyTable(int64_t most_tagged) : most_tagged_(most_tagged) {}

  int64_t size() const { return size_; }
  // By number. REQUIRES: size() > 0
  const Values& column(int index) const { return columns_[index].values; }
  int64_t memory_bytes() const;

  void Reserve(int64_t size);
  // Each row's number.
  std::vector<uint64_t> Insert(Keys keys);
  // The rows that were new.
  std::vector<uint32_t> InsertNew(Keys keys);
  // Each row's number, or kNoElement.
  std::vector<uint64_t> Find(Keys keys) const;

 private:
  // An entry is a tag and a number plus one, so an empty place is zero. The tag is the high half of
  // the hash, whose top bits give the entry's home, or nothing once the numbers need those bits.
  using Entry = uint64_t;

  template <typename OnAbsent>
  void Probe(Keys keys, int64_t begin, int64_t end, uint64_t* out, const OnAbsent& on_absent) const;

  std::vector<Entry> entries_;
  int64_t most_tagged_ = kMostTagged;
  uint64_t tag_mask_ = ~uint64_t{UINT32_MAX};
  int shift_ = 64;
  int64_t size_ = 0;
  std::vector<HeldValues> columns_;
};

std::vector<const Values*> PointersTo(std::span<const Values> columns);

}  // namespace skipstone::graph
