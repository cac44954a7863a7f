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
    if (words_.empty()) {
      const uint64_t offset = static_cast<uint64_t>(id) - static_cast<uint64_t>(first_);
      if (offset > last_offset_ || size_ == 0) return kAbsent;
      return sorted_.empty() ? static_cast<int64_t>(offset) : Search(id);
    }
    const uint64_t place = PlaceOf(id);
    const Word& word = words_[place / 64];
    const uint64_t bit = uint64_t{1} << (place % 64);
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

  // The ids that have the same high half, as those of a Lance fragment do. The bitmap covers each
  // block only from its first member to its last.
  struct Block {
    uint32_t low = UINT32_MAX;
    uint32_t high = 0;
    uint64_t place = 0;  // Of the bit for `low`.
  };
  struct Piece;

  uint64_t BlockOf(int64_t id) const { return static_cast<uint64_t>((id >> 32) - (first_ >> 32)); }
  // An id that the bitmap does not cover has place 0, which is never set.
  uint64_t PlaceOf(int64_t id) const {
    if (BlockOf(id) >= blocks_.size()) return 0;
    const Block& block = blocks_[BlockOf(id)];
    const auto low = static_cast<uint32_t>(id);
    return low >= block.low && low <= block.high ? block.place + (low - block.low) : 0;
  }
  // False if the ids lie too far apart for that.
  bool MakeBitmap(std::span<const Piece> pieces, int64_t last, uint64_t count);
  int64_t Search(int64_t id) const;

  int64_t size_ = 0;
  int64_t first_ = 0;
  uint64_t last_offset_ = 0;
  std::vector<Block> blocks_;
  std::vector<Word> words_;
  std::vector<int64_t> sorted_;
};

}  // namespace skipstone::scan
