#include "format/parquet/page_body.h"

#include <arrow/buffer.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <array>
#include <utility>

#include "format/codec.h"
#include "io/file.h"
#include "runtime/buffer_pool.h"

namespace skipstone::parquet {
namespace {

constexpr int kSnappy = 1;
constexpr int kZstandard = 6;
// Zstandard cannot stop inside one.
constexpr int64_t kZstandardBlock = 128 << 10;

struct KnownCodec {
  std::string_view name;
  arrow::Compression::type in_arrow;
};

// By the format's number.
constexpr auto kCodecs = std::to_array<KnownCodec>({
    {"uncompressed", arrow::Compression::UNCOMPRESSED},
    {"snappy", arrow::Compression::SNAPPY},
    {"gzip", arrow::Compression::GZIP},
    {"lzo", arrow::Compression::LZO},
    {"brotli", arrow::Compression::BROTLI},
    {"lz4", arrow::Compression::LZ4_HADOOP},
    {"zstd", arrow::Compression::ZSTD},
    {"lz4_raw", arrow::Compression::LZ4},
});

bool IsKnown(int codec) { return codec >= 0 && codec < std::ssize(kCodecs); }

Result<arrow::util::Codec*> ArrowCodec(int codec) {
  if (!IsKnown(codec) || !arrow::util::Codec::IsAvailable(kCodecs[codec].in_arrow)) {
    return Corrupt("its codec (", CodecName(codec), ", number ", codec, ") is not supported");
  }
  return format::ThreadCodec(kCodecs[codec].in_arrow);
}

}  // namespace

std::string_view CodecName(int codec) { return IsKnown(codec) ? kCodecs[codec].name : "unknown"; }

void PageBody::Reset(int codec, std::span<const uint8_t> stored,
                     std::shared_ptr<arrow::Buffer> owner, int64_t size, bool stops_early) {
  codec_ = codec;
  stops_early_ = stops_early;
  consumed_ = 0;
  owner_ = std::move(owner);
  input_ = stored;
  data_ = input_.data();
  size_ = codec == kUncompressed ? std::ssize(input_) : size;
  ready_ = codec == kUncompressed ? size_ : 0;
}

Status PageBody::Reserve() {
  if (!scratch_ || scratch_->size() < size_ + io::kPadding) {
    // Once pages are seen to grow, leave room for the next.
    const int64_t spare = scratch_ ? size_ / 16 : 0;
    scratch_.reset();
    ARROW_ASSIGN_OR_RAISE(scratch_, arrow::AllocateResizableBuffer(size_ + spare + io::kPadding,
                                                                   runtime::BufferPool()));
  }
  data_ = scratch_->data();
  return Status::OK();
}

Result<std::shared_ptr<arrow::ResizableBuffer>> PageBody::TakeAll() {
  ARROW_RETURN_NOT_OK(Need(size_));
  if (codec_ == kUncompressed) {
    ARROW_RETURN_NOT_OK(Reserve());
    std::ranges::copy(input_, scratch_->mutable_data());
  }
  return std::move(scratch_);
}

bool PageBody::Stream(arrow::util::Decompressor& stream, int64_t goal) {
  if (ready_ == 0 && !stream.Reset().ok()) return false;
  const auto step = stream.Decompress(std::ssize(input_) - consumed_, input_.data() + consumed_,
                                      goal - ready_, scratch_->mutable_data() + ready_);
  if (!step.ok() || step->bytes_written != goal - ready_) return false;
  consumed_ += step->bytes_read;
  if (goal == size_ && (!stream.IsFinished() || consumed_ != std::ssize(input_))) return false;
  ready_ = goal;
  return true;
}

Status PageBody::Decompress(int64_t bytes) {
  if (bytes > size_) return Corrupt("a page ends before its values do");
  const auto corrupt = [this] { return Corrupt("a page is not valid ", CodecName(codec_)); };

  // Going a little further saves calls, and near the end it checks the page's last bytes.
  constexpr int64_t kStep = 1 << 10;
  if (codec_ == kSnappy) {
    if (ready_ == 0) {
      if (!snappy_.Start(input_, size_)) return corrupt();
      ARROW_RETURN_NOT_OK(Reserve());
    }

    if (!snappy_.DecodeUpTo(std::min(size_, bytes + kStep), scratch_->mutable_data())) {
      return corrupt();
    }
    ready_ = snappy_.decoded();
    return Status::OK();
  }

  ARROW_ASSIGN_OR_RAISE(arrow::util::Codec* const codec, ArrowCodec(codec_));
  ARROW_RETURN_NOT_OK(Reserve());
  // Only Arrow's streams keep their context, which takes as long to make as a small page to decode,
  // and only they can stop. But they copy what they decode, so a large page is otherwise done in
  // one call. That call also has the last word on a page that a stream fails on, such as one of two
  // frames.
  if (codec_ == kZstandard && size_ <= kZstandardBlock) {
    thread_local std::shared_ptr<arrow::util::Decompressor> shared;
    if (!shared) ARROW_RETURN_NOT_OK(codec->MakeDecompressor().Value(&shared));
    if (Stream(*shared, size_)) return Status::OK();
  } else if (codec_ == kZstandard && stops_early_) {
    if (!stream_) ARROW_RETURN_NOT_OK(codec->MakeDecompressor().Value(&stream_));
    if (Stream(*stream_, std::min(size_, bytes + kStep))) return Status::OK();
  }
  const auto produced =
      codec->Decompress(std::ssize(input_), input_.data(), size_, scratch_->mutable_data());
  if (!produced.ok() || *produced != size_) return corrupt();
  ready_ = size_;
  return Status::OK();
}

}  // namespace skipstone::parquet
