// The numbers and texts that segments are made of.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "types/domain.h"

namespace skipstone::index {

// Zigzag, then seven bits to a byte, lowest first.
inline void PutNumber(std::string& out, types::Int128 number) {
  auto bits = (static_cast<__uint128_t>(number) << 1) ^ static_cast<__uint128_t>(number >> 127);
  for (; bits >= 0x80; bits >>= 7) out.push_back(static_cast<char>(bits | 0x80));
  out.push_back(static_cast<char>(bits));
}

inline void PutText(std::string& out, std::string_view text) {
  PutNumber(out, text.size());
  out.append(text);
}

// After an error every read gives zero or nothing.
class CodeReader {
 public:
  explicit CodeReader(std::string_view bytes) : rest_(bytes) {}

  types::Int128 Number() {
    __uint128_t bits = 0;
    for (int shift = 0; shift < 128 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      bits |= static_cast<__uint128_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return static_cast<types::Int128>((bits >> 1) ^ -(bits & 1));
    }
    Fail();
    return 0;
  }

  int64_t Within(int64_t least, int64_t most) {
    const types::Int128 number = Number();
    if (number >= least && number <= most) return static_cast<int64_t>(number);
    Fail();
    return 0;
  }
  int64_t Int() { return Within(INT64_MIN, INT64_MAX); }
  // Of items that follow, each of at least `item_bytes`.
  int64_t Count(int64_t item_bytes = 1) { return Within(0, std::ssize(rest_) / item_bytes); }

  std::string_view Text() {
    const auto size = static_cast<size_t>(Count());
    if (size > rest_.size()) Fail();
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(text.size());
    return text;
  }

  void Fail() {
    ok_ = false;
    rest_ = {};
  }
  bool ok() const { return ok_; }
  // Whether exactly all the bytes were read.
  bool finished() const { return ok_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace skipstone::index
