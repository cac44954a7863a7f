#include "prune/row_selection.h"

#include <algorithm>

namespace skipstone::prune {

void RowSelection::Append(RowRange range) {
  if (range.size() <= 0) return;
  if (!ranges_.empty() && ranges_.back().end == range.begin &&
      ranges_.back().matched == range.matched) {
    ranges_.back().end = range.end;
  } else {
    ranges_.push_back(range);
  }
}

int64_t RowSelection::num_rows() const {
  int64_t rows = 0;
  for (const RowRange& range : ranges_) rows += range.size();
  return rows;
}

int64_t RowSelection::num_matched_rows() const {
  int64_t rows = 0;
  for (const RowRange& range : ranges_) rows += range.matched ? range.size() : 0;
  return rows;
}

RowSelection Slice(const RowSelection& rows, int64_t begin, int64_t end, bool matched) {
  RowSelection slice;
  for (auto range = std::ranges::upper_bound(rows.ranges(), begin, {}, &RowRange::end);
       range != rows.ranges().end() && range->begin < end; ++range) {
    slice.Append({std::max(range->begin, begin) - begin, std::min(range->end, end) - begin,
                  matched || range->matched});
  }
  return slice;
}

RowSelection Intersect(const RowSelection& a, const RowSelection& b) {
  RowSelection both;
  auto left = a.ranges().begin();
  auto right = b.ranges().begin();
  while (left != a.ranges().end() && right != b.ranges().end()) {
    both.Append({std::max(left->begin, right->begin), std::min(left->end, right->end),
                 left->matched || right->matched});
    ++(left->end < right->end ? left : right);
  }
  return both;
}

}  // namespace skipstone::prune
