#include "format/lance/byte_source.h"

#include <arrow/buffer.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <vector>

#include "base/bytes.h"
#include "format/codec.h"
#include "format/lance/size_limits.h"
#include "io/range_reader.h"

namespace skipstone::lance {
namespace {

// Small enough that the bytes are still in the processor's cache when they are decoded.
constexpr int64_t kMaxRead = 128 << 10;

// The ranges from `next` on that are best read as one. Advances `next` past them.
io::ByteRange MergeFrom(std::span<const io::ByteRange> ranges, size_t& next) {
  io::ByteRange merged = ranges[next++];
  for (; next < ranges.size(); ++next) {
    const io::ByteRange& range = ranges[next];
    if (range.offset < merged.offset || range.offset > merged.end() + io::RangeReader::kMaxGap ||
        range.end() - merged.offset > kMaxRead) {
      break;
    }
    merged.length = std::max(merged.length, range.end() - merged.offset);
  }
  return merged;
}

// Old files hold a frame without its size, so the only way to learn that is to try.
Result<Bytes> DecompressBareFrame(arrow::util::Codec& zstd, Bytes frame, Scratch& scratch) {
  for (int64_t room = 8 * std::ssize(frame); room <= 4 * kMaxBufferBytes; room *= 4) {
    const int64_t most = std::min(room, kMaxBufferBytes);
    ARROW_ASSIGN_OR_RAISE(uint8_t* const out, scratch.Get(most));
    ARROW_ASSIGN_OR_RAISE(const auto stream, zstd.MakeDecompressor());
    const auto done = stream->Decompress(std::ssize(frame), frame.data(), most, out);
    if (!done.ok()) break;
    if (stream->IsFinished()) return Bytes(out, done->bytes_written);
    if (done->bytes_written < most) break;
  }
  return Corrupt("a buffer is not valid Zstandard");
}

}  // namespace

Result<uint8_t*> Scratch::Get(int64_t size) {
  if (!buffer_ || buffer_->size() < size) {
    // Sizes that creep upward should not allocate each time.
    const int64_t spare = buffer_ ? size / 8 : 0;
    ARROW_ASSIGN_OR_RAISE(buffer_, io::AllocatePadded(size + spare));
  }
  return buffer_->mutable_data();
}

Result<Bytes> Decompress(Codec codec, Bytes stored, Scratch& scratch) {
  if (codec == Codec::kNone || stored.empty()) return stored;
  const bool lz4 = codec == Codec::kLz4;
  const auto corrupt = [lz4] {
    return Corrupt("a buffer is not valid ", lz4 ? "LZ4" : "Zstandard");
  };
  ARROW_ASSIGN_OR_RAISE(
      arrow::util::Codec* const decoder,
      format::ThreadCodec(lz4 ? arrow::Compression::LZ4 : arrow::Compression::ZSTD));
  const int header = lz4 ? 4 : 8;
  if (std::ssize(stored) < header) return corrupt();
  // As a size, the magic number of a frame would be over the limit.
  constexpr uint32_t kZstdMagic = 0xFD2FB528;
  if (!lz4 && Load<uint32_t>(stored.data()) == kZstdMagic) {
    return DecompressBareFrame(*decoder, stored, scratch);
  }

  const uint64_t claimed = LoadUnsigned(stored.data(), header);
  const uint64_t best_ratio = lz4 ? 255 : 32 << 10;
  if (claimed > kMaxBufferBytes || claimed > stored.size() * best_ratio) {
    return Corrupt("a buffer of ", stored.size(), " bytes claims to expand to ", claimed);
  }
  const auto size = static_cast<int64_t>(claimed);
  ARROW_ASSIGN_OR_RAISE(uint8_t* const out, scratch.Get(size));
  const auto made =
      decoder->Decompress(std::ssize(stored) - header, stored.data() + header, size, out);
  if (!made.ok() || *made != size) return corrupt();
  return Bytes(out, size);
}

Result<Bytes> ByteSource::Read(io::ByteRange range) {
  ARROW_RETURN_NOT_OK(file_.CheckRange(range));
  ARROW_ASSIGN_OR_RAISE(uint8_t* const out, scratch_.Get(range.length));
  if (range.length > 0) ARROW_RETURN_NOT_OK(file_.ReadInto(range, out));
  return Bytes(out, range.length);
}

Status ByteSource::ReadEach(std::span<const io::ByteRange> ranges,
                            const std::function<Status(size_t, Bytes)>& use) {
  if (file_.remote()) {
    io::RangeReader reader(file_);
    reader.Expect({ranges.begin(), ranges.end()});
    for (size_t i = 0; i < ranges.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const auto bytes,
                            ranges[i].length > 0 ? reader.Read(ranges[i]) : io::AllocatePadded(0));
      ARROW_RETURN_NOT_OK(use(i, bytes->span_as<uint8_t>()));
    }
    return Status::OK();
  }
  for (size_t i = 0, next = 0; i < ranges.size();) {
    const io::ByteRange merged = MergeFrom(ranges, next);
    ARROW_ASSIGN_OR_RAISE(const Bytes bytes, Read(merged));
    for (; i < next; ++i) {
      ARROW_RETURN_NOT_OK(
          use(i, bytes.subspan(ranges[i].offset - merged.offset, ranges[i].length)));
    }
  }
  return Status::OK();
}

Status ByteSource::Copy(std::span<const io::ByteRange> ranges, uint8_t* out) {
  const auto copy = [&](size_t, Bytes bytes) {
    out = std::ranges::copy(bytes, out).out;
    return Status::OK();
  };
  if (file_.remote() && ranges.size() > 1) return ReadEach(ranges, copy);
  for (size_t first = 0, next = 0; first < ranges.size(); first = next) {
    MergeFrom(ranges, next);
    if (next - first > 1) {
      ARROW_RETURN_NOT_OK(ReadEach(ranges.subspan(first, next - first), copy));
    } else if (ranges[first].length > 0) {
      ARROW_RETURN_NOT_OK(file_.ReadInto(ranges[first], out));
      out += ranges[first].length;
    }
  }
  return Status::OK();
}

}  // namespace skipstone::lance
