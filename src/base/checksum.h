// The CRC-32 that guards pages, indexes and messages.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace skipstone {

// Equal to Arrow's, which goes by tables and takes longer than decompressing a small page.
uint32_t Crc32(std::span<const uint8_t> bytes);

inline uint32_t Crc32(std::string_view bytes) {
  return Crc32(std::span(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()));
}

}  // namespace skipstone
