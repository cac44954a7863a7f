// Decoded values in their stored types, laid out as Arrow wants them.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "base/error.h"
#include "base/rows.h"

namespace skipstone::format {

// Values of one width, or byte strings with int32 offsets. A boolean takes a byte. Padded.
class ValueBuffer {
 public:
  static constexpr int kVariableWidth = 0;

  // `expected` is about how many values will come, so that growing rarely copies.
  ValueBuffer(int width, int64_t expected) : width_(width), expected_(expected) {}

  int width() const { return width_; }
  int64_t count() const { return count_; }
  int64_t bytes() const { return bytes_; }
  int64_t byte_capacity() const { return byte_capacity_; }
  int64_t memory_bytes() const;
  uint8_t* data() const { return data_pointer_; }
  int32_t* offsets() const { return offsets_pointer_; }

  // Makes room for `values` more values that take `bytes` more bytes. May move both buffers.
  Status Reserve(int64_t values, int64_t bytes);
  // Uses `buffer`, with what it holds, as its room for values. The last kPadding bytes are padding.
  // REQUIRES: nothing was reserved yet.
  void Adopt(std::shared_ptr<arrow::ResizableBuffer> buffer);
  // Takes in what the caller wrote after the last value.
  void Commit(int64_t values, int64_t bytes) {
    count_ += values;
    bytes_ += bytes;
  }

  // Appends the values at `positions` of an array of this width.
  // REQUIRES: the width is fixed, and the array is padded.
  Status AppendFixed(const uint8_t* values, const Rows& positions);
  // Appends dictionary[code] for each code. REQUIRES: the codes are in range.
  Status AppendEntries(const ValueBuffer& dictionary, std::span<const uint32_t> codes);

  // Moves the values apart, to the slots whose byte in `present` is 1. The other slots are zero or
  // empty. REQUIRES: count() bytes of `present` are 1, and the rest 0.
  Status Spread(std::span<const uint8_t> present);

  // The buffers, cut to size. Nothing can be appended afterwards.
  Status Finish();
  std::shared_ptr<arrow::Buffer> data_buffer() const;
  std::shared_ptr<arrow::Buffer> offsets_buffer() const;

 private:
  int width_;
  int64_t expected_;
  int64_t count_ = 0;
  int64_t bytes_ = 0;
  int64_t byte_capacity_ = -1;
  int64_t offset_capacity_ = -1;
  std::shared_ptr<arrow::ResizableBuffer> data_;
  std::shared_ptr<arrow::ResizableBuffer> offsets_;
  uint8_t* data_pointer_ = nullptr;
  int32_t* offsets_pointer_ = nullptr;
};

// Bytes of 0 or 1 as a bitmap.
Result<std::shared_ptr<arrow::Buffer>> PackBits(std::span<const uint8_t> bytes);

}  // namespace skipstone::format
