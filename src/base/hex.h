// Bytes written as hexadecimal digits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/parse_number.h"

namespace skipstone {

// Appends the bytes that `hex` spells in either case. False if it spells none.
inline bool AppendHex(std::string_view hex, std::string& out) {
  if (hex.size() % 2 != 0) return false;
  for (size_t i = 0; i < hex.size(); i += 2) {
    const auto byte = ParseNumber<uint8_t>(hex.substr(i, 2), 16);
    if (!byte) return false;
    out += static_cast<char>(*byte);
  }
  return true;
}

// In lower case, with hyphens. REQUIRES: there are 16 bytes.
inline std::string FormatUuid(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<uint8_t>(bytes[i]);
    text += {kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return text;
}

}  // namespace skipstone
