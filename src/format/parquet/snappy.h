// A Snappy decoder that can stop early and go on later.
//
// Snappy dominates scans of files written with default settings. Arrow's decoder must finish a page
// even when one value near its start is wanted, and is slower on the short copies of such data.
#pragma once

#include <cstdint>
#include <span>

namespace skipstone::parquet {

class SnappyDecoder {
 public:
  // False unless `input` says that it holds exactly `size` bytes, and could.
  // REQUIRES: kPadding bytes can be read past `input`.
  [[nodiscard]] bool Start(std::span<const uint8_t> input, int64_t size);

  // Decodes into `out` until at least `wanted` bytes are there. False if the input is corrupt.
  // REQUIRES: wanted <= size; `out` is the same each time, with room for size + kPadding bytes.
  [[nodiscard]] bool DecodeUpTo(int64_t wanted, uint8_t* out);

  int64_t decoded() const { return decoded_; }

 private:
  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
  int64_t size_ = 0;
  int64_t decoded_ = 0;
  bool wide_ = false;  // Whether this input has many long elements.
};

}  // namespace skipstone::parquet
