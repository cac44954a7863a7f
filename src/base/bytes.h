// Values as bytes and back, and block moves for the decoders' inner loops.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/vectorized.h"

namespace skipstone {

static_assert(std::endian::native == std::endian::little,
              "Parquet is little-endian, and so are we");

template <typename T>
[[gnu::always_inline]] inline T Load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// The inverse of Load(): a view of the memory of `value`.
template <typename T>
std::string_view RawBytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

using Vector16 = uint8_t __attribute__((vector_size(16)));

// Loads all, then stores all, so the two places may overlap.
template <size_t kBytes>
[[gnu::always_inline]] inline void MoveBlock(uint8_t* to, const uint8_t* from) {
  if constexpr (kBytes == 8) {
    const auto word = Load<uint64_t>(from);
    std::memcpy(to, &word, 8);
  } else {
    static_assert(kBytes == 16 || kBytes == 32);
    const auto low = Load<Vector16>(from);
    const auto high = Load<Vector16>(from + kBytes - 16);
    std::memcpy(to, &low, 16);
    if constexpr (kBytes == 32) std::memcpy(to + 16, &high, 16);
  }
}

// memcpy that may read and write up to 32 bytes too many, which saves a call for short strings.
[[gnu::always_inline]] inline void CopyPadded(uint8_t* to, const uint8_t* from, size_t size) {
  MoveBlock<32>(to, from);
  if (size <= 32) return;
  MoveBlock<32>(to + 32, from + 32);
  if (size > 64) std::memcpy(to + 64, from + 64, size - 64);
}

}  // namespace skipstone
