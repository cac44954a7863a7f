#include "format/value_buffer.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/bytes.h"
#include "io/file.h"
#include "runtime/buffer_pool.h"

namespace skipstone::format {
namespace {

constexpr int64_t kMaxStringBytes = INT32_MAX - 1;

// Calls `body` with the width, as a constant where it is a usual one, so that moves are inlined.
template <typename Body>
void WithWidth(size_t width, Body body) {
  switch (width) {
    case 1:
      return body(std::integral_constant<size_t, 1>());
    case 4:
      return body(std::integral_constant<size_t, 4>());
    case 8:
      return body(std::integral_constant<size_t, 8>());
    case 16:
      return body(std::integral_constant<size_t, 16>());
    default:
      return body(width);
  }
}

// out[i] = values[base + indices[i]]. REQUIRES: both arrays are padded.
void Gather(const uint8_t* values, int64_t base, std::span<const uint32_t> indices, size_t width,
            uint8_t* out) {
  // An odd width moves as the next usual one, and the next value overwrites the excess.
  const size_t moved = width > 1 && width < 16 ? std::max<size_t>(std::bit_ceil(width), 4) : width;
  const auto each = [=](auto stride, auto size) mutable {
#pragma GCC unroll 4
    for (const uint32_t index : indices) {
      std::memcpy(out, values + ((base + index) * stride), size);
      out += stride;
    }
  };
  WithWidth(moved, [&](auto size) {
    auto run = each;
    moved == width ? run(size, size) : run(width, size);
  });
}

// The size that all strings have, or 0.
int32_t CommonSize(const int32_t* starts, int64_t count) {
  const int32_t size = starts[1] - starts[0];
  for (int64_t i = 1; i < count; ++i) {
    if (starts[i + 1] - starts[i] != size) return 0;
  }
  return size;
}

Status Grow(std::shared_ptr<arrow::ResizableBuffer>& buffer, int64_t bytes) {
  if (buffer) return buffer->Resize(bytes + io::kPadding, /*shrink_to_fit=*/false);
  return arrow::AllocateResizableBuffer(bytes + io::kPadding, runtime::BufferPool()).Value(&buffer);
}

}  // namespace

int64_t ValueBuffer::memory_bytes() const {
  return byte_capacity_ + (offset_capacity_ * int64_t{sizeof(int32_t)}) + (2 * io::kPadding);
}

Status ValueBuffer::Reserve(int64_t values, int64_t bytes) {
  const int64_t count = count_ + values;
  const int64_t needed = bytes_ + bytes;
  if (width_ == kVariableWidth && count > offset_capacity_) {
    const int64_t capacity = std::max({count, expected_, 2 * offset_capacity_});
    ARROW_RETURN_NOT_OK(Grow(offsets_, (capacity + 1) * int64_t{sizeof(int32_t)}));
    offset_capacity_ = capacity;
    offsets_pointer_ = offsets_->mutable_data_as<int32_t>();
    offsets_pointer_[0] = 0;
  }
  if (needed <= byte_capacity_) return Status::OK();

  // Guess that the values to come are like these, but do not stake much on it.
  constexpr int64_t kMaxGuess = 64 << 20;
  const int64_t to_come = std::max<int64_t>(expected_ - count, 0);
  int64_t guess = to_come * width_;
  if (width_ == kVariableWidth) {
    if (needed > kMaxStringBytes) return Corrupt("one batch of its strings exceeds 2 GiB");
    guess = needed * to_come / std::max<int64_t>(count, 1) * 33 / 32;
  }
  int64_t capacity = std::max(needed + std::min(guess, kMaxGuess), byte_capacity_ * 3 / 2);
  if (width_ == kVariableWidth) capacity = std::min(capacity, kMaxStringBytes);
  ARROW_RETURN_NOT_OK(Grow(data_, capacity));
  byte_capacity_ = capacity;
  data_pointer_ = data_->mutable_data();
  return Status::OK();
}

void ValueBuffer::Adopt(std::shared_ptr<arrow::ResizableBuffer> buffer) {
  data_ = std::move(buffer);
  data_pointer_ = data_->mutable_data();
  byte_capacity_ = data_->size() - io::kPadding;
}

Status ValueBuffer::AppendFixed(const uint8_t* values, const Rows& positions) {
  const int64_t bytes = positions.count * width_;
  ARROW_RETURN_NOT_OK(Reserve(positions.count, bytes));
  if (positions.dense()) {
    std::memcpy(data() + bytes_, values + (positions.base * width_), bytes);
  } else {
    Gather(values, positions.base, {positions.offsets, static_cast<size_t>(positions.count)},
           width_, data() + bytes_);
  }
  Commit(positions.count, bytes);
  return Status::OK();
}

Status ValueBuffer::AppendEntries(const ValueBuffer& dictionary, std::span<const uint32_t> codes) {
  const int64_t count = std::ssize(codes);
  if (width_ != kVariableWidth) return AppendFixed(dictionary.data(), {0, count, codes.data()});

  const int32_t* const starts = dictionary.offsets();
  const bool few_entries = dictionary.count() > 0 && dictionary.count() < count;
  const int32_t common_size = few_entries ? CommonSize(starts, dictionary.count()) : 0;
  int64_t bytes = count * common_size;
  if (common_size == 0) {
    for (const uint32_t code : codes) bytes += starts[code + 1] - starts[code];
  }
  ARROW_RETURN_NOT_OK(Reserve(count, bytes));

  const uint8_t* const entries = dictionary.data();
  uint8_t* const out = data();
  int32_t* ends = offsets() + count_ + 1;
  auto end = static_cast<int32_t>(bytes_);
  if (common_size > 0) {
    Gather(entries, 0, codes, common_size, out + end);
    for (int64_t i = 0; i < count; ++i) ends[i] = end += common_size;
  } else {
    for (const uint32_t code : codes) {
      const int32_t start = starts[code];
      const int32_t size = starts[code + 1] - start;
      CopyPadded(out + end, entries + start, size);
      *ends++ = end += size;
    }
  }
  Commit(count, bytes);
  return Status::OK();
}

Status ValueBuffer::Spread(std::span<const uint8_t> present) {
  const int64_t gaps = std::ssize(present) - count_;
  ARROW_RETURN_NOT_OK(Reserve(gaps, gaps * width_));
  // From the back, so that no value is overwritten before it has moved. `left` values have not.
  int64_t left = count_;
  int64_t slot = std::ssize(present);
  if (width_ == kVariableWidth) {
    for (int32_t* const ends = offsets(); slot > left; left -= present[--slot]) {
      ends[slot] = ends[left];
    }
  } else {
    WithWidth(width_, [=, values = data()](auto size) mutable {
      while (slot > left) {
        if (present[--slot]) {
          std::memcpy(values + (slot * size), values + (--left * size), size);
        } else {
          std::memset(values + (slot * size), 0, size);
        }
      }
    });
  }
  Commit(gaps, gaps * width_);
  return Status::OK();
}

Status ValueBuffer::Finish() {
  expected_ = 0;
  ARROW_RETURN_NOT_OK(Reserve(0, 0));
  if (bytes_ < byte_capacity_ / 2) {
    ARROW_RETURN_NOT_OK(data_->Resize(bytes_ + io::kPadding, /*shrink_to_fit=*/true));
    byte_capacity_ = bytes_;
    data_pointer_ = data_->mutable_data();
  }
  ARROW_RETURN_NOT_OK(data_->Resize(bytes_, /*shrink_to_fit=*/false));
  if (!offsets_) return Status::OK();
  return offsets_->Resize((count_ + 1) * int64_t{sizeof(int32_t)}, /*shrink_to_fit=*/false);
}

std::shared_ptr<arrow::Buffer> ValueBuffer::data_buffer() const { return data_; }
std::shared_ptr<arrow::Buffer> ValueBuffer::offsets_buffer() const { return offsets_; }

Result<std::shared_ptr<arrow::Buffer>> PackBits(std::span<const uint8_t> bytes) {
  const int64_t count = std::ssize(bytes);
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> bitmap, io::AllocatePadded((count + 7) / 8));
  uint8_t* const bits = bitmap->mutable_data();
  for (int64_t i = 0; i < count / 8; ++i) {
    bits[i] = (Load<uint64_t>(&bytes[i * 8]) * 0x0102040810204080ULL) >> 56;
  }
  bits[count / 8] = 0;
  for (int64_t i = count / 8 * 8; i < count; ++i) bits[i / 8] |= bytes[i] << (i % 8);
  return bitmap;
}

}  // namespace skipstone::format
