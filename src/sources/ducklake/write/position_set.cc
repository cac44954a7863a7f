#include "sources/ducklake/write/position_set.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace skipstone::ducklake {

void PositionSet::SetBit(int64_t position) {
  if (position / 64 >= std::ssize(words_)) words_.resize((position / 64) + 1);
  words_[position / 64] |= uint64_t{1} << (position % 64);
}

void PositionSet::Add(const Rows& positions, int64_t file_rows) {
  size_ += positions.count;
  if (size_ <= file_rows / 64) {
    for (int64_t i = 0; i < positions.count; ++i) list_.push_back(positions[i]);
    return;
  }
  for (const int64_t position : std::exchange(list_, {})) SetBit(position);
  for (int64_t i = 0; i < positions.count; ++i) SetBit(positions[i]);
}

std::vector<int64_t> PositionSet::Sorted() const {
  std::vector<int64_t> all = list_;
  if (!std::ranges::is_sorted(all)) std::ranges::sort(all);
  all.reserve(size_);
  for (int64_t word = 0; word < std::ssize(words_); ++word) {
    for (uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
      all.push_back((word * 64) + std::countr_zero(bits));
    }
  }
  return all;
}

}  // namespace skipstone::ducklake
