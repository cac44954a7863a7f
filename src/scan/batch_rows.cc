#include "scan/batch_rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/bytes.h"

namespace skipstone::scan {
namespace {

// For each byte, the positions of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<uint8_t, 8>, 256> table{};
  for (int bits = 0; bits < 256; ++bits) {
    for (int bit = 0, found = 0; bit < 8; ++bit) {
      if ((bits >> bit & 1) != 0) table[bits][found++] = static_cast<uint8_t>(bit);
    }
  }
  return table;
}();

// Writes the positions of the ones in `mask`, and up to 8 numbers more. Returns how many there are.
SKIPSTONE_VECTORIZED int64_t FindOnes(std::span<const uint8_t> mask, uint32_t* out) {
  const auto size = static_cast<uint32_t>(mask.size());
  int64_t found = 0;
  uint32_t at = 0;
  for (; at + 32 <= size; at += 32) {
    const auto words = Load<std::array<uint64_t, 4>>(&mask[at]);
    if ((words[0] | words[1] | words[2] | words[3]) == 0) continue;
    for (uint32_t word = 0; word < 4; ++word) {
      const std::array<uint8_t, 8> ones = kSetBits[(words[word] * 0x0102040810204080ULL) >> 56];
      for (int i = 0; i < 8; ++i) out[found + i] = at + (8 * word) + ones[i];
      found += static_cast<int64_t>((words[word] * 0x0101010101010101ULL) >> 56);
    }
  }
  for (; at < size; ++at) {
    out[found] = at;
    found += mask[at];
  }
  return found;
}

}  // namespace

void BatchRows::CutFrom(std::span<const prune::RowRange>& ranges, int64_t& next_row,
                        int64_t max_rows) {
  const bool matched = ranges.front().matched;
  rows_ = {std::max(next_row, ranges.front().begin)};
  offsets_.clear();
  const auto list = [&](int64_t begin, int64_t count) {
    offsets_.resize(offsets_.size() + count);
    std::iota(offsets_.end() - count, offsets_.end(), static_cast<uint32_t>(begin - rows_.base));
  };
  while (!ranges.empty() && ranges.front().matched == matched && rows_.count < max_rows) {
    const int64_t begin = std::max(next_row, ranges.front().begin);
    const int64_t count = std::min(ranges.front().end - begin, max_rows - rows_.count);
    if (rows_.count > 0) {
      if (begin + count - rows_.base > UINT32_MAX) break;
      if (offsets_.empty()) list(rows_.base, rows_.count);
      list(begin, count);
      rows_.offsets = offsets_.data();
    }
    rows_.count += count;
    next_row = begin + count;
    if (next_row == ranges.front().end) ranges = ranges.subspan(1);
  }
}

Rows BatchRows::Keep(std::span<const uint8_t> mask) {
  if (kept_.size() < mask.size() + 8) kept_.resize(mask.size() + 8);
  const int64_t count = FindOnes(mask, kept_.data());
  if (count == 0 || kept_[count - 1] - kept_[0] + 1 == count) {
    const int64_t first = count == 0 ? 0 : kept_[0];
    rows_ = rows_.Slice(first, count);
    return {first, count};
  }
  if (rows_.dense()) {
    offsets_.assign(kept_.begin(), kept_.begin() + count);
  } else {
    // In place: rows_.offsets points into offsets_, never behind the slot that is written.
    for (int64_t i = 0; i < count; ++i) offsets_[i] = rows_.offsets[kept_[i]];
  }
  rows_ = {rows_.base, count, offsets_.data()};
  return {0, count, kept_.data()};
}

}  // namespace skipstone::scan
