#include "table/live_set.h"

#include <arrow/util/bit_util.h>

#include <algorithm>
#include <bit>

namespace skipstone::table {

LiveSet::LiveSet(const prune::RowSelection& visible, int64_t rows) : words_((rows / 64) + 1) {
  for (const prune::RowRange& range : visible.ranges()) {
    if (range.begin >= rows) break;
    arrow::bit_util::SetBitsTo(reinterpret_cast<uint8_t*>(words_.data()), range.begin,
                               std::min(range.end, rows) - range.begin, true);
  }
}

bool LiveSet::Has(int64_t position) const {
  if (!words_.empty()) {
    return position >= 0 && position / 64 < std::ssize(words_) &&
           ((words_[position / 64] >> (position % 64)) & 1) != 0;
  }
  const auto range =
      std::ranges::upper_bound(ranges_.ranges(), position, {}, &prune::RowRange::end);
  return range != ranges_.ranges().end() && range->begin <= position;
}

int64_t LiveSet::Next(int64_t from, int64_t end, bool set) const {
  for (; from < end; from = (from | 63) + 1) {
    const uint64_t word = (set ? words_[from / 64] : ~words_[from / 64]) >> (from % 64);
    if (word != 0) return std::min(end, from + std::countr_zero(word));
  }
  return end;
}

prune::RowSelection LiveSet::Between(int64_t begin, int64_t end, bool matched) const {
  if (words_.empty()) return prune::Slice(ranges_, begin, end, matched);
  end = std::min(end, 64 * std::ssize(words_));
  prune::RowSelection rows;
  for (int64_t first = Next(begin, end, true); first < end;) {
    const int64_t stop = Next(first, end, false);
    rows.Append({first - begin, stop - begin, matched});
    first = Next(stop, end, true);
  }
  return rows;
}

int64_t LiveSet::num_rows() const {
  int64_t rows = ranges_.num_rows();
  for (const uint64_t word : words_) rows += std::popcount(word);
  return rows;
}

int64_t LiveSet::memory_bytes() const {
  return (std::ssize(ranges_.ranges()) * int64_t{sizeof(prune::RowRange)}) +
         (8 * std::ssize(words_));
}

}  // namespace skipstone::table
