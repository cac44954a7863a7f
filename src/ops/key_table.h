// The hash table: it numbers distinct tuples of values 0, 1, 2... in the order first seen.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/cells.h"
#include "ops/sink.h"

namespace skipstone::ops {

// Null equals null. Every call must give at least one column, and columns of the forms that the
// first gave: an int32 may be looked up among int64s, but not among uint64s. Its owner charges
// memory_bytes() to the budget. Threads may share it while nobody inserts.
class KeyTable {
 public:
  using Keys = std::span<const Cells>;
  static constexpr uint64_t kAbsent = UINT64_MAX;
  static constexpr int64_t kMostTagged = INT32_MAX;

  KeyTable() = default;
  // With room for more than `most_tagged` keys, its numbers take 64 bits and it is slower.
  // REQUIRES: most_tagged <= kMostTagged
  explicit KeyTable(int64_t most_tagged) : most_tagged_(most_tagged) {}

  int64_t size() const { return size_; }
  // By number, and valid until the next insertion. REQUIRES: size() > 0
  const Cells& column(size_t index) const { return views_[index]; }
  // The most that it takes on the way to having room for `more` keys, their text apart.
  int64_t memory_bytes(int64_t more = 0) const;

  void Reserve(int64_t size);
  // Each row's number.
  std::vector<uint64_t> Insert(Columns keys);
  void Insert(Keys keys, std::span<uint64_t> numbers);
  // The rows that were new.
  std::vector<uint32_t> InsertNew(Columns keys);
  std::vector<uint32_t> InsertNew(Keys keys, int64_t rows);
  // Each row's number, or kAbsent.
  std::vector<uint64_t> Find(Columns keys) const;
  void Find(Keys keys, std::span<uint64_t> numbers) const;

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
  std::vector<HeldCells> columns_;
  std::vector<Cells> views_;  // Of columns_.
};

}  // namespace skipstone::ops
