// Parquet's DELTA_BINARY_PACKED encoding of integers.
#pragma once

#include <cstdint>
#include <span>

#include "base/rows.h"

namespace skipstone::parquet {

// Each call returns false if the input is malformed, or ends before the values asked for.
class DeltaReader {
 public:
  // The page is to have at least `count` values. REQUIRES: kPadding bytes can be read past `input`.
  [[nodiscard]] bool Start(std::span<const uint8_t> input, int64_t count);

  // The values at these positions. It looks at nothing after the last of them.
  // REQUIRES: positions are below the count, and ascend from call to call.
  [[nodiscard]] bool Read(const Rows& positions, uint32_t* out);
  [[nodiscard]] bool Read(const Rows& positions, uint64_t* out);

  // How many values the input says that it has.
  uint64_t total() const { return total_; }
  // What follows them, once the last was read.
  std::span<const uint8_t> rest() const { return {next_, end_}; }

 private:
  bool Varint(uint64_t& value);
  bool NextMiniblock();
  // Moves on to `position`, and writes each value on the way unless `out` is nullptr.
  template <typename Out>
  bool Advance(int64_t position, Out out);
  template <typename T>
  bool ReadAs(const Rows& positions, T* out);

  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
  uint64_t total_ = 0;
  int64_t miniblocks_per_block_ = 0;
  int64_t miniblock_values_ = 0;

  // Sums wrap around, so those of 64 bits serve for 32 too.
  int64_t position_ = 0;
  uint64_t value_ = 0;

  uint64_t least_delta_ = 0;
  std::span<const uint8_t> widths_;  // Of the block's miniblocks that are yet to come.
  const uint8_t* packed_ = nullptr;
  int width_ = 0;
  int64_t deltas_used_ = 0;  // Of the current miniblock.
};

}  // namespace skipstone::parquet
