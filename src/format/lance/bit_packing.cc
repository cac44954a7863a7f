#include "format/lance/bit_packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/bytes.h"

namespace skipstone::lance {
namespace {

// A group is a matrix with one row for each bit of a word, and 128 bytes in a row. Each column of
// words, a lane, is packed by itself, so one shift and one mask serve a whole row.
constexpr int kRowBytes = 128;
constexpr std::array<uint8_t, 8> kRowOrder = {0, 4, 2, 6, 1, 5, 3, 7};
// Below this many, finding each value by itself is faster than unpacking all.
constexpr int64_t kFewPicks = 48;

template <typename Word>
constexpr Word LowBits(int count) {
  return static_cast<Word>(~uint64_t{0} >> (64 - count));
}

// One row of a group, which is unpacked a vector at a time.
template <typename Word>
struct PackedRow {
  static constexpr int kBits = 8 * sizeof(Word);
  using Lanes [[gnu::vector_size(32)]] = Word;

  // Clang 19 leaves out a constructor that only a vectorized function calls.
  [[gnu::always_inline]] static PackedRow Of(const uint8_t* group, int packed_bits, int row) {
    const int shift = row * packed_bits % kBits;
    return {group + (row * packed_bits / kBits * kRowBytes), shift, shift + packed_bits > kBits,
            LowBits<Word>(packed_bits)};
  }

  // The position of its first value. The others follow that one.
  static int Start(int row) { return (kRowOrder[row / 8] * 16) + (row % 8 * 128); }

  // `at` counts bytes.
  [[gnu::always_inline]] void Unpack(int at, Lanes& values) const {
    std::memcpy(&values, from + at, sizeof values);
    values >>= shift;
    if (straddles) {
      Lanes rest;
      std::memcpy(&rest, from + kRowBytes + at, sizeof rest);
      values |= rest << (kBits - shift);
    }
    values &= mask;
  }

  const uint8_t* from;
  int shift;
  bool straddles;
  Word mask;
};

template <typename Word>
[[gnu::always_inline]] inline void UnpackRows(const uint8_t* __restrict group, int packed_bits,
                                              uint8_t* __restrict out) {
  using Row = PackedRow<Word>;
  for (int row = 0; row < Row::kBits; ++row) {
    const Row packed = Row::Of(group, packed_bits, row);
    uint8_t* const to = out + (Row::Start(row) * sizeof(Word));
    typename Row::Lanes values;
#pragma GCC unroll 4
    for (int at = 0; at < kRowBytes; at += sizeof values) {
      packed.Unpack(at, values);
      std::memcpy(to + at, &values, sizeof values);
    }
  }
}

// Gives how many there are, or one more than fit.
template <typename Word>
[[gnu::always_inline]] inline size_t FindInRows(const uint8_t* group, int packed_bits,
                                                WordRange range, std::span<uint32_t> found) {
  using Row = PackedRow<Word>;
  const auto first = static_cast<Word>(range.first);
  const auto span = static_cast<Word>(range.span);
  size_t count = 0;
  for (int row = 0; row < Row::kBits; ++row) {
    const Row packed = Row::Of(group, packed_bits, row);
    typename Row::Lanes values;
    decltype(values <= span) hits{};
#pragma GCC unroll 4
    for (int at = 0; at < kRowBytes; at += sizeof values) {
      packed.Unpack(at, values);
      hits |= values - first <= span;
    }
    std::array<uint64_t, sizeof hits / 8> any;
    std::memcpy(any.data(), &hits, sizeof hits);
    if ((any[0] | any[1] | any[2] | any[3]) == 0) continue;
    for (int at = 0; at < kRowBytes; at += sizeof values) {
      packed.Unpack(at, values);
      hits = values - first <= span;
      std::memcpy(any.data(), &hits, sizeof hits);
      for (size_t i = 0; i < any.size(); ++i) {
        for (uint64_t left = any[i]; left != 0;) {
          if (count == found.size()) return count + 1;
          const int bit = std::countr_zero(left);
          found[count++] = Row::Start(row) + ((at + (8 * i) + (bit / 8)) / sizeof(Word));
          left ^= uint64_t{LowBits<Word>(Row::kBits)} << bit;
        }
      }
    }
  }
  return count;
}

SKIPSTONE_VECTORIZED size_t FindInGroup(const uint8_t* group, int bits, int packed_bits,
                                        WordRange range, std::span<uint32_t> found) {
  if (bits == 64) return FindInRows<uint64_t>(group, packed_bits, range, found);
  if (bits == 32) return FindInRows<uint32_t>(group, packed_bits, range, found);
  if (bits == 16) return FindInRows<uint16_t>(group, packed_bits, range, found);
  return FindInRows<uint8_t>(group, packed_bits, range, found);
}

SKIPSTONE_VECTORIZED void UnpackGroup(const uint8_t* group, int bits, int packed_bits,
                                      uint8_t* out) {
  if (bits == 64) return UnpackRows<uint64_t>(group, packed_bits, out);
  if (bits == 32) return UnpackRows<uint32_t>(group, packed_bits, out);
  if (bits == 16) return UnpackRows<uint16_t>(group, packed_bits, out);
  UnpackRows<uint8_t>(group, packed_bits, out);
}

template <typename Word>
Word UnpackOne(const uint8_t* group, int packed_bits, uint32_t index) {
  constexpr uint32_t kBits = 8 * sizeof(Word);
  const uint32_t lane = index % (kPackedGroup / kBits);
  const uint32_t row = (8 * kRowOrder[((index % 128) - lane) / 16]) + (index / 128);
  const uint32_t shift = row * packed_bits % kBits;
  const uint8_t* const from = group + (row * packed_bits / kBits * kRowBytes) + (lane * kBits / 8);
  uint64_t value = Load<Word>(from) >> shift;
  if (shift + packed_bits > kBits)
    value |= uint64_t{Load<Word>(from + kRowBytes)} << (kBits - shift);
  return value & LowBits<Word>(packed_bits);
}

template <typename Word>
void UnpackPicks(const uint8_t* group, int packed_bits, const Rows picks, uint8_t* out) {
  const auto each = [&](auto value_at) {
    for (int64_t i = 0; i < picks.count; ++i) {
      const Word value = value_at(picks[i]);
      std::memcpy(out + (i * sizeof value), &value, sizeof value);
    }
  };
  if (picks.count < kFewPicks) {
    return each([&](int64_t index) { return UnpackOne<Word>(group, packed_bits, index); });
  }
  alignas(32) std::array<Word, kPackedGroup> all;
  UnpackGroup(group, 8 * sizeof(Word), packed_bits, reinterpret_cast<uint8_t*>(all.data()));
  each([&](int64_t index) { return all[index]; });
}

}  // namespace

void Unpack(const uint8_t* group, int bits, int packed_bits, const Rows& picks, uint8_t* out) {
  if (packed_bits == 0) {
    std::memset(out, 0, picks.count * bits / 8);
    return;
  }
  if (picks.count == kPackedGroup) return UnpackGroup(group, bits, packed_bits, out);
  if (bits == 64) return UnpackPicks<uint64_t>(group, packed_bits, picks, out);
  if (bits == 32) return UnpackPicks<uint32_t>(group, packed_bits, picks, out);
  if (bits == 16) return UnpackPicks<uint16_t>(group, packed_bits, picks, out);
  UnpackPicks<uint8_t>(group, packed_bits, picks, out);
}

std::optional<int64_t> FindPacked(const uint8_t* group, int bits, int packed_bits, WordRange range,
                                  std::span<uint32_t> found) {
  if (packed_bits == 0) return std::nullopt;
  const size_t count = FindInGroup(group, bits, packed_bits, range, found);
  if (count > found.size()) return std::nullopt;
  std::ranges::sort(found.first(count));
  return count;
}

}  // namespace skipstone::lance
