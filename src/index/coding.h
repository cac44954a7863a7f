// The numbers and texts that segments are made of.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/byte_cursor.h"
#include "types/domain.h"

namespace skipstone::index {

inline void PutNumber(std::string& out, types::Int128 number) {
  AppendVarint(out, ToZigzag<__uint128_t>(number));
}

inline void PutText(std::string& out, std::string_view text) {
  PutNumber(out, text.size());
  out.append(text);
}

class CodeReader : public ByteCursor {
 public:
  using ByteCursor::ByteCursor;

  types::Int128 Number() { return static_cast<types::Int128>(FromZigzag(Varint<__uint128_t>())); }

  int64_t Within(int64_t least, int64_t most) {
    const types::Int128 number = Number();
    if (number >= least && number <= most) return static_cast<int64_t>(number);
    Fail();
    return 0;
  }
  int64_t Int() { return Within(INT64_MIN, INT64_MAX); }
  // Of items that follow, each of at least `item_bytes`.
  int64_t Count(int64_t item_bytes = 1) {
    return Within(0, static_cast<int64_t>(left()) / item_bytes);
  }
  std::string_view Text() { return Bytes(Count()); }
};

}  // namespace skipstone::index
