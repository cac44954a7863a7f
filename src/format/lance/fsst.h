// FSST, which compresses strings by giving each of 255 common substrings a one-byte code.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "format/value_buffer.h"

namespace skipstone::lance {

class Fsst {
 public:
  // Null if the table says that the strings were left as they are.
  static Result<std::shared_ptr<const Fsst>> Parse(std::string_view table);

  // Appends the strings that `coded` holds.
  Status Expand(const format::ValueBuffer& coded, format::ValueBuffer& out) const;

 private:
  int ExpandPiece(const uint8_t* codes, int count, bool& escaped, uint16_t* positions,
                  uint8_t* out) const;

  // Entry 256 + b is the byte b after an escape.
  std::array<uint64_t, 512> symbols_{};
  std::array<uint8_t, 512> lengths_{};
};

}  // namespace skipstone::lance
