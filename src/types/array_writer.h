// Makes arrays at a fraction of the fixed cost of Arrow's builders, which matters for few rows.
#pragma once

#include <arrow/array/data.h>
#include <arrow/buffer_builder.h>
#include <arrow/util/bit_util.h>

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "types/arrays.h"
#include "types/domain.h"

namespace skipstone::types {

// Which rows of an array that is being made are null. At first none is.
class NullMask {
 public:
  explicit NullMask(int64_t rows) : rows_(rows) {}

  int64_t rows() const { return rows_; }
  bool IsNull(int64_t row) const {
    return !valid_.empty() && !arrow::bit_util::GetBit(valid_.data(), row);
  }
  void SetNull(int64_t row) { arrow::bit_util::ClearBit(Bits(), row); }
  // Also makes null the rows that are null in `array`. REQUIRES: it has as many.
  void AddNullsOf(const arrow::ArrayData& array);

  // Makes the array, of which `buffers` lacks the first, and leaves this object unusable.
  ArrayPtr Wrap(TypePtr type, arrow::BufferVector buffers);

 private:
  uint8_t* Bits();

  int64_t rows_;
  std::vector<uint8_t> valid_;  // Empty while no row is null.
};

// For a type of fixed width. Rows are set in any order, and are zero until then.
class FixedWriter : public NullMask {
 public:
  static Result<FixedWriter> Make(TypePtr type, int64_t rows);

  // A boolean takes a byte here, which must be 0 or 1.
  template <typename T>
  T* values() {
    return reinterpret_cast<T*>(data_);
  }
  // Stores an integer of any width. REQUIRES: it fits.
  void SetKey(int64_t row, Int128 key) {
    if (width_ == 8) {
      values<int64_t>()[row] = static_cast<int64_t>(key);
    } else {
      std::memcpy(data_ + row * width_, &key, width_);
    }
  }
  // REQUIRES: `value` is of the type's domain, and fits.
  void SetValue(int64_t row, const ValueView& value);

  ArrayPtr Finish();

 private:
  using NullMask::NullMask;

  TypePtr type_;
  std::shared_ptr<arrow::Buffer> buffer_;
  uint8_t* data_ = nullptr;
  int64_t width_ = 0;
};

// For strings or binaries with offsets of 32 bits. Each row, null or not, is ended in turn.
class BytesWriter : public NullMask {
 public:
  static Result<BytesWriter> Make(TypePtr type, int64_t rows);

  // Adds to the current row. A failure is kept for EndRow().
  void Append(std::string_view bytes) {
    if (Reserve(bytes.size()) && !bytes.empty()) bytes_.UnsafeAppend(bytes.data(), bytes.size());
  }
  // Whether there is room for that many more bytes.
  bool Reserve(size_t size) {
    return size <= static_cast<size_t>(bytes_.capacity() - bytes_.length()) || Grow(size);
  }
  Status EndRow() {
    offsets_.push_back(static_cast<int32_t>(bytes_.length()));
    return status_.ok() ? Status::OK() : status_;  // Copying even an OK is a call.
  }

  Result<ArrayPtr> Finish();

 private:
  BytesWriter(TypePtr type, int64_t rows);
  bool Grow(size_t size);

  TypePtr type_;
  std::vector<int32_t> offsets_;
  arrow::BufferBuilder bytes_;
  Status status_;
};

// An array of one value. REQUIRES: as for FixedWriter::SetValue(), or the type is string or binary.
Result<ArrayPtr> MakeValue(const TypePtr& type, const ValueView& value);

}  // namespace skipstone::types
