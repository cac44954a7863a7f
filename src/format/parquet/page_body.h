// The bytes of a page, decompressed only as far as they are needed.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "format/parquet/snappy.h"

namespace skipstone::parquet {

inline constexpr int kUncompressed = 0;

// `codec` is the format's number for it.
std::string_view CodecName(int codec);

// Reused from page to page, so that its buffer stays in the processor's cache.
class PageBody {
 public:
  // The body is `stored` from offset `skip` on, and has `size` bytes once decompressed.
  // REQUIRES: `stored` is padded.
  void Reset(int codec, std::shared_ptr<arrow::Buffer> stored, int64_t skip, int64_t size);

  // Makes the first `bytes` bytes ready. An error if the page has fewer.
  Status Need(int64_t bytes) { return bytes <= ready_ ? Status::OK() : Decompress(bytes); }

  // Padded. Does not move once anything is ready.
  const uint8_t* data() const { return data_; }
  int64_t ready() const { return ready_; }
  int64_t size() const { return size_; }

 private:
  Status Decompress(int64_t bytes);
  Status Reserve();

  int codec_ = kUncompressed;
  std::shared_ptr<arrow::Buffer> stored_;
  std::span<const uint8_t> input_;
  std::shared_ptr<arrow::Buffer> scratch_;
  SnappyDecoder snappy_;
  const uint8_t* data_ = nullptr;
  int64_t ready_ = 0;
  int64_t size_ = 0;
};

}  // namespace skipstone::parquet
