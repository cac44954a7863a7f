#include "format/lance/bit_packing.h"

#include <array>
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

template <typename Word>
[[gnu::always_inline]] inline void UnpackRows(const uint8_t* __restrict group, int packed_bits,
                                              uint8_t* __restrict out) {
  constexpr int kBits = 8 * sizeof(Word);
  using Lanes [[gnu::vector_size(32)]] = Word;
  const Word mask = LowBits<Word>(packed_bits);
  for (int row = 0; row < kBits; ++row) {
    const int shift = row * packed_bits % kBits;
    const uint8_t* const from = group + (row * packed_bits / kBits * kRowBytes);
    uint8_t* const to = out + (((kRowOrder[row / 8] * 16) + (row % 8 * 128)) * sizeof(Word));
    const bool straddles = shift + packed_bits > kBits;
#pragma GCC unroll 4
    for (int at = 0; at < kRowBytes; at += sizeof(Lanes)) {
      Lanes values;
      std::memcpy(&values, from + at, sizeof values);
      values >>= shift;
      if (straddles) {
        Lanes rest;
        std::memcpy(&rest, from + kRowBytes + at, sizeof rest);
        values |= rest << (kBits - shift);
      }
      values &= mask;
      std::memcpy(to + at, &values, sizeof values);
    }
  }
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

}  // namespace skipstone::lance
