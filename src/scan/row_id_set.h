// A set of row ids that numbers its members 0, 1, 2... in ascending order.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace skipstone::scan {

// Immutable. It is a range, a bitmap or a sorted list, whichever suits how densely the ids lie.
class RowIdSet {
 public:
  static constexpr int64_t kAbsent = -1;

  RowIdSet() = default;
  // The ids may come in any order, and may repeat.
  explicit RowIdSet(std::span<const std::span<const int64_t>> pieces);

  int64_t size() const { return size_; }
  bool is_range() const { return words_.empty() && sorted_.empty(); }
  int64_t first() const { return first_; }
  int64_t memory_bytes() const;

  // How many members are below `id`, or kAbsent if it is not one.
  int64_t Rank(int64_t id) const {
    const uint64_t offset = static_cast<uint64_t>(id) - static_cast<uint64_t>(first_);
    if (offset > last_offset_ || size_ == 0) return kAbsent;
    if (words_.empty()) return sorted_.empty() ? static_cast<int64_t>(offset) : Search(id);
    const Word& word = words_[offset / 64];
    const uint64_t bit = uint64_t{1} << (offset % 64);
    return (word.bits & bit) == 0 ? kAbsent : word.before + std::popcount(word.bits & (bit - 1));
  }

  // Sets out[i] to whether ids[i] is a member.
  void Test(std::span<const int64_t> ids, std::span<uint8_t> out) const;
  std::vector<int64_t> Members() const;

 private:
  struct Word {
    uint64_t bits = 0;
    int64_t before = 0;  // Members in earlier words.
  };

  int64_t Search(int64_t id) const;

  int64_t size_ = 0;
  int64_t first_ = 0;
  uint64_t last_offset_ = 0;
  std::vector<Word> words_;
  std::vector<int64_t> sorted_;
};

}  // namespace skipstone::scan
