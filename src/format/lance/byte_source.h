// Getting the bytes of pages out of a file, merged into few reads, and decompressing them.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>

#include "io/file.h"

namespace skipstone::lance {

// Unless they are a protobuf's, io::kPadding bytes after these may be read too.
using Bytes = std::span<const uint8_t>;

// REQUIRES: width <= 8
inline uint64_t LoadUnsigned(const uint8_t* from, int width) {
  uint64_t value = 0;
  if (width == 4) {
    std::memcpy(&value, from, 4);
  } else {
    std::memcpy(&value, from, width);
  }
  return value;
}

// Padded memory that is used over and over, and so stays in the processor's cache.
class Scratch {
 public:
  // What it held before is lost.
  Result<uint8_t*> Get(int64_t size);
  const std::shared_ptr<arrow::Buffer>& buffer() const { return buffer_; }

 private:
  std::shared_ptr<arrow::Buffer> buffer_;
};

enum class Codec : uint8_t { kNone, kLz4, kZstd };

// The result is in `scratch`, or for Codec::kNone is `stored`.
Result<Bytes> Decompress(Codec codec, Bytes stored, Scratch& scratch);

// One reader's use of a file. Ranges should ascend, or fewer are merged.
class ByteSource {
 public:
  explicit ByteSource(io::InputFile& file) : file_(file) {}

  // The bytes last until the next call of any method.
  Result<Bytes> Read(io::ByteRange range);
  // Calls use(i, the bytes of ranges[i]) for each in turn. REQUIRES: `use` does not use this.
  Status ReadEach(std::span<const io::ByteRange> ranges,
                  const std::function<Status(size_t, Bytes)>& use);
  // Puts the bytes of all the ranges into `out`, one after the other.
  Status Copy(std::span<const io::ByteRange> ranges, uint8_t* out);

 private:
  io::InputFile& file_;
  Scratch scratch_;
};

}  // namespace skipstone::lance
