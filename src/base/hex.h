// Bytes written as hexadecimal digits, as catalogs write blobs.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace skipstone {

// Appends the bytes that `hex` spells in either case. False if it spells none.
inline bool AppendHex(std::string_view hex, std::string& out) {
  if (hex.size() % 2 != 0) return false;
  for (size_t i = 0; i < hex.size(); i += 2) {
    uint8_t byte = 0;
    const char* end = hex.begin() + i + 2;
    if (std::from_chars(end - 2, end, byte, 16).ptr != end) return false;
    out += static_cast<char>(byte);
  }
  return true;
}

}  // namespace skipstone
