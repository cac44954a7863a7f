// The positions of a file's live rows.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "prune/row_selection.h"

namespace skipstone::table {

// Ranges where few rows are deleted, and otherwise a bit for each row, so it is never much larger
// than either.
class LiveSet {
 public:
  explicit LiveSet(prune::RowSelection ranges) : ranges_(std::move(ranges)) {}
  // A bit for each of `rows` rows, set for those of `visible`.
  LiveSet(const prune::RowSelection& visible, int64_t rows);

  // Whether a bitmap is the smaller form.
  static bool SuitsBits(int64_t rows, int64_t deletes) {
    return deletes > rows / (8 * int64_t{sizeof(prune::RowRange)});
  }
  // REQUIRES: it is a bitmap, and has that position.
  void Remove(int64_t position) { words_[position / 64] &= ~(uint64_t{1} << (position % 64)); }

  bool Has(int64_t position) const;
  // Those in [begin, end), counted from `begin`, with `matched` as given.
  prune::RowSelection Between(int64_t begin, int64_t end, bool matched) const;
  int64_t num_rows() const;
  int64_t memory_bytes() const;

 private:
  // The first position from `from` on whose bit is `set`, or else `end`.
  int64_t Next(int64_t from, int64_t end, bool set) const;

  prune::RowSelection ranges_;
  std::vector<uint64_t> words_;
};

}  // namespace skipstone::table
