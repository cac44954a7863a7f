// The bytes of a page, decompressed only as far as they are needed.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/error.h"
#include "format/parquet/snappy.h"

namespace arrow::util {
class Decompressor;
}

namespace skipstone::parquet {

inline constexpr int kUncompressed = 0;

// `codec` is the format's number for it.
std::string_view CodecName(int codec);

// Reused from page to page, so that its buffer stays in the processor's cache.
class PageBody {
 public:
  // The body is `stored`, which lies in `owner`, and has `size` bytes once decompressed.
  // `stops_early` is a hint that most of it will not be needed. REQUIRES: `stored` is padded.
  void Reset(int codec, std::span<const uint8_t> stored, std::shared_ptr<arrow::Buffer> owner,
             int64_t size, bool stops_early = false);

  // Makes the first `bytes` bytes ready. An error if the page has fewer.
  Status Need(int64_t bytes) { return bytes <= ready_ ? Status::OK() : Decompress(bytes); }

  // All of it, and then kPadding bytes, in a buffer that is the caller's. Only size() serves
  // afterwards.
  Result<std::shared_ptr<arrow::ResizableBuffer>> TakeAll();

  // Padded. Does not move once anything is ready.
  const uint8_t* data() const { return data_; }
  int64_t ready() const { return ready_; }
  int64_t size() const { return size_; }

 private:
  Status Decompress(int64_t bytes);
  Status Reserve();
  // Goes on from `ready_` to `goal`. False if that fails, or the input does not end with the page.
  bool Stream(arrow::util::Decompressor& stream, int64_t goal);

  int codec_ = kUncompressed;
  std::shared_ptr<arrow::Buffer> owner_;
  std::span<const uint8_t> input_;
  std::shared_ptr<arrow::ResizableBuffer> scratch_;  // With its padding.
  SnappyDecoder snappy_;
  bool stops_early_ = false;
  std::shared_ptr<arrow::util::Decompressor> stream_;
  int64_t consumed_ = 0;  // Of the input, by Stream().
  const uint8_t* data_ = nullptr;
  int64_t ready_ = 0;
  int64_t size_ = 0;
};

}  // namespace skipstone::parquet
