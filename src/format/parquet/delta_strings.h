// Parquet's two delta encodings of strings. DELTA_LENGTH_BYTE_ARRAY has all the lengths and then
// all the bytes. DELTA_BYTE_ARRAY has how much of each string repeats the one before, and then the
// rest of each in the first encoding.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "format/value_buffer.h"

namespace skipstone::parquet {

// Reused from page to page.
class DeltaStrings {
 public:
  // Decodes and checks the lengths. REQUIRES: count > 0, and `input` is padded and outlives the
  // reads.
  Status Start(std::span<const uint8_t> input, int64_t count, bool has_prefixes);

  // REQUIRES: positions are below the count, and ascend from call to call.
  Status Append(const Rows& positions, format::ValueBuffer& out);

 private:
  uint32_t SizeOf(int64_t position) const;
  // Steps on to the string at `position`. The result is padded.
  const uint8_t* Rebuild(int64_t position);

  const uint8_t* bytes_ = nullptr;
  std::vector<uint32_t> starts_;    // In `bytes_`, of each string or suffix, and then the end.
  std::vector<uint32_t> prefixes_;  // Empty if the encoding has none.
  std::vector<uint8_t> current_;    // The string before `next_`.
  int64_t next_ = 0;
};

}  // namespace skipstone::parquet
