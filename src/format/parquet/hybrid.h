// Parquet's hybrid of run-length and bit-packed encoding, used for levels and dictionary codes.
#pragma once

#include <cstdint>
#include <span>

#include "base/rows.h"

namespace skipstone::parquet {

// Each call returns false if the input ends before the numbers asked for.
class HybridReader {
 public:
  HybridReader() = default;
  // REQUIRES: bit_width <= 32, and kPadding bytes can be read past `input`.
  HybridReader(std::span<const uint8_t> input, int bit_width)
      : next_(input.data()), end_(input.data() + input.size()), bit_width_(bit_width) {}

  // The numbers at these positions, stepping over the rest without unpacking them.
  // REQUIRES: positions ascend from call to call, and `out` has room for 8 more than asked.
  [[nodiscard]] bool Read(const Rows& positions, uint32_t* out);

  // The first `count` numbers. REQUIRES: bit_width <= 8, nothing but StartsWithRun() was called,
  // and `out` has room for 8 more than asked.
  [[nodiscard]] bool ReadBytes(int64_t count, uint8_t* out);

  // Whether the input starts with one run of at least `count` times `value`.
  bool StartsWithRun(uint32_t value, int64_t count);

 private:
  bool NextRun();
  bool ReadAll(const Rows& positions, uint32_t* out);  // REQUIRES: positions.dense()
  bool Pick(const Rows& positions, uint32_t* out);     // REQUIRES: !positions.dense()
  uint32_t Packed(int64_t position) const;

  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
  int bit_width_ = 0;
  // The current run holds positions [run_begin_, run_end_), packed or all equal to repeated_.
  int64_t run_begin_ = 0;
  int64_t run_end_ = 0;
  const uint8_t* packed_ = nullptr;
  uint32_t repeated_ = 0;
};

}  // namespace skipstone::parquet
