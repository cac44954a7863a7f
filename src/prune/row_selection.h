// The rows of a file, or of a row group, that are still wanted.
#pragma once

#include <cstdint>
#include <vector>

namespace skipstone::prune {

struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;       // One past the last row.
  bool matched = false;  // Every row is proven to match, so none needs testing.

  int64_t size() const { return end - begin; }
  bool operator==(const RowRange&) const = default;
};

class RowSelection {
 public:
  RowSelection() = default;
  explicit RowSelection(RowRange range) { Append(range); }

  // Ignores an empty range. REQUIRES: range.begin is not before the end of the last range.
  void Append(RowRange range);

  // Ascending and never empty. Two that touch differ in `matched`.
  const std::vector<RowRange>& ranges() const { return ranges_; }
  bool empty() const { return ranges_.empty(); }
  int64_t num_rows() const;
  int64_t num_matched_rows() const;

 private:
  std::vector<RowRange> ranges_;
};

// Those of `rows` in [begin, end), counted from `begin`. With `matched`, all are marked so.
RowSelection Slice(const RowSelection& rows, int64_t begin, int64_t end, bool matched = false);

// The rows that are in both. A row is `matched` if either side says so.
RowSelection Intersect(const RowSelection& a, const RowSelection& b);

}  // namespace skipstone::prune
