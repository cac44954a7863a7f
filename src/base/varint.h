// Numbers of seven bits to a byte, lowest first, as Thrift, Parquet, Snappy and our indexes use.
#pragma once

#include <cstdint>
#include <string>

namespace skipstone {

// Returns the position after the number, or null if it passes `end` or does not fit.
template <typename Unsigned>
[[gnu::always_inline]] inline const uint8_t* ReadVarint(const uint8_t* at, const uint8_t* end,
                                                        Unsigned& value) {
  constexpr int kBits = 8 * sizeof(Unsigned);
  value = 0;
  for (int shift = 0; shift < kBits && at != end; shift += 7) {
    const uint8_t byte = *at++;
    value |= static_cast<Unsigned>(byte & 0x7FU) << shift;
    if (byte < 0x80) return shift + 7 <= kBits || byte >> (kBits - shift) == 0 ? at : nullptr;
  }
  return nullptr;
}

template <typename Unsigned>
void AppendVarint(std::string& out, Unsigned value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

// Zigzag gives small negative numbers short varints. These take and give two's complement.
template <typename Unsigned>
constexpr Unsigned ToZigzag(Unsigned bits) {
  return (bits << 1) ^ (0 - (bits >> ((8 * sizeof bits) - 1)));
}
template <typename Unsigned>
constexpr Unsigned FromZigzag(Unsigned zigzag) {
  return (zigzag >> 1) ^ (0 - (zigzag & 1));
}

}  // namespace skipstone
