#include "scan/row_id_set.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/sort_unique.h"

namespace skipstone::scan {
namespace {

// A bitmap costs a quarter of a byte for each id in its span, member or not.
constexpr uint64_t kMostSpanPerMember = 512;

uint64_t Distance(int64_t from, int64_t to) {
  return static_cast<uint64_t>(to) - static_cast<uint64_t>(from);
}

// Whether each id is one more than the id before it.
bool IsRun(std::span<const int64_t> ids) {
  uint64_t differences = 0;
  for (size_t i = 0; i < ids.size(); ++i) differences |= Distance(ids[0], ids[i]) ^ i;
  return differences == 0 && (ids.empty() || ids.front() <= ids.back());
}

}  // namespace

struct RowIdSet::Piece {
  std::span<const int64_t> ids;
  int64_t low = 0;
  int64_t high = 0;
  bool is_run = false;
};

RowIdSet::RowIdSet(std::span<const std::span<const int64_t>> pieces) {
  std::vector<Piece> bounded;
  uint64_t count = 0;
  for (const std::span<const int64_t> ids : pieces) {
    if (ids.empty()) continue;
    count += ids.size();
    if (IsRun(ids)) {
      bounded.push_back({ids, ids.front(), ids.back(), true});
    } else {
      const auto [low, high] = std::ranges::minmax(ids);
      bounded.push_back({ids, low, high, false});
    }
  }
  if (count == 0) return;
  std::ranges::sort(bounded, {}, &Piece::low);
  first_ = bounded[0].low;
  int64_t last = bounded[0].high;
  bool is_one_run = bounded[0].is_run;
  for (const Piece& piece : std::span(bounded).subspan(1)) {
    is_one_run = is_one_run && piece.is_run && piece.low > last && Distance(last, piece.low) == 1;
    last = std::max(last, piece.high);
  }
  last_offset_ = Distance(first_, last);

  if (is_one_run) {
    size_ = static_cast<int64_t>(count);
  } else if (!MakeBitmap(bounded, last, count)) {
    for (const auto ids : pieces) sorted_.insert(sorted_.end(), ids.begin(), ids.end());
    SortUnique(sorted_);
    size_ = std::ssize(sorted_);
  }
}

bool RowIdSet::MakeBitmap(std::span<const Piece> pieces, int64_t last, uint64_t count) {
  if (BlockOf(last) >= count) return false;
  std::vector<Block> blocks(BlockOf(last) + 1);
  const auto cover = [&](int64_t id) {
    Block& block = blocks[BlockOf(id)];
    block.low = std::min(block.low, static_cast<uint32_t>(id));
    block.high = std::max(block.high, static_cast<uint32_t>(id));
  };
  const auto is_in_one_block = [&](const Piece& piece) {
    return BlockOf(piece.low) == BlockOf(piece.high);
  };
  for (const Piece& piece : pieces) {
    cover(piece.low);
    cover(piece.high);
    if (!is_in_one_block(piece)) std::ranges::for_each(piece.ids, cover);
  }
  uint64_t places = 1;
  for (Block& block : blocks) {
    block.place = places;
    if (block.low <= block.high) places += uint64_t{block.high - block.low} + 1;
    if (places / kMostSpanPerMember >= count) return false;
  }
  blocks_ = std::move(blocks);
  words_.resize((places / 64) + 1);
  const auto set = [words = words_.data()](uint64_t place, uint64_t bits) {
    words[place / 64].bits |= bits << (place % 64);
  };
  for (const Piece& piece : pieces) {
    const uint64_t first = PlaceOf(piece.low);
    if (!is_in_one_block(piece)) {
      for (const int64_t id : piece.ids) set(PlaceOf(id), 1);
    } else if (!piece.is_run) {
      for (const int64_t id : piece.ids) set(first + Distance(piece.low, id), 1);
    } else {
      const uint64_t end = first + piece.ids.size();
      for (uint64_t place = first; place < end; place += 64 - (place % 64)) {
        set(place, UINT64_MAX >> (64 - std::min<uint64_t>(64, end - place)));
      }
    }
  }
  for (Word& word : words_) word.before = std::exchange(size_, size_ + std::popcount(word.bits));
  return true;
}

int64_t RowIdSet::memory_bytes() const {
  return static_cast<int64_t>((blocks_.size() * sizeof(Block)) + (words_.size() * sizeof(Word)) +
                              (sorted_.size() * sizeof(int64_t)));
}

int64_t RowIdSet::Search(int64_t id) const {
  const auto found = std::ranges::lower_bound(sorted_, id);
  return *found == id ? found - sorted_.begin() : kAbsent;
}

void RowIdSet::Test(std::span<const int64_t> ids, std::span<uint8_t> out) const {
  if (words_.empty()) {
    for (size_t i = 0; i < ids.size(); ++i) out[i] = Rank(ids[i]) != kAbsent;
    return;
  }
  const Word* const words = words_.data();
  uint8_t* __restrict const found = out.data();
  for (size_t i = 0; i < ids.size(); ++i) {
    const uint64_t place = PlaceOf(ids[i]);
    found[i] = (words[place / 64].bits >> (place % 64)) & 1;
  }
}

std::vector<int64_t> RowIdSet::Members() const {
  if (!sorted_.empty()) return sorted_;
  std::vector<int64_t> members(size_);
  if (is_range()) std::iota(members.begin(), members.end(), first_);
  auto next = members.begin();
  int64_t block = 0;
  for (uint64_t i = 0; i < words_.size(); ++i) {
    for (uint64_t bits = words_[i].bits; bits != 0; bits &= bits - 1) {
      const uint64_t place = (i * 64) + std::countr_zero(bits);
      while (block + 1 < std::ssize(blocks_) && blocks_[block + 1].place <= place) ++block;
      const auto low = static_cast<int64_t>(blocks_[block].low + (place - blocks_[block].place));
      *next++ = (((first_ >> 32) + block) << 32) + low;
    }
  }
  return members;
}

}  // namespace skipstone::scan
