#include "sources/iceberg/compression.h"

#include <arrow/util/compression.h>

#include <algorithm>

#include "base/byte_cursor.h"
#include "base/checksum.h"
#include "base/text.h"
#include "format/codec.h"

namespace skipstone::iceberg {
namespace {

const uint8_t* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

Status Undecodable() { return Corrupt("it cannot be decompressed; it is corrupt or cut short"); }

}  // namespace

Result<BlockCodec> BlockCodec::Named(std::string_view name, int64_t most_bytes) {
  using arrow::Compression;
  using arrow::util::Codec;
  BlockCodec made;
  made.most_bytes_ = most_bytes;
  made.is_snappy_ = name == "snappy";
  if (made.is_snappy_ || name == "null") return made;
  std::unique_ptr<Codec> codec;
  if (name == "deflate" || name == "gzip") {
    arrow::util::GZipCodecOptions options;
    if (name == "deflate") options.gzip_format = arrow::util::GZipFormat::DEFLATE;
    ARROW_ASSIGN_OR_RAISE(codec, Codec::Create(Compression::GZIP, options));
  } else if (name == "zstandard" || name == "bzip2") {
    ARROW_ASSIGN_OR_RAISE(codec,
                          Codec::Create(name == "bzip2" ? Compression::BZ2 : Compression::ZSTD));
  } else {
    return Corrupt("Skipstone lacks the Avro codec ", QuoteExcerpt(name, '"'));
  }
  ARROW_ASSIGN_OR_RAISE(made.stream_, codec->MakeDecompressor());
  return made;
}

Status BlockCodec::TooLarge() const {
  return Corrupt("a part of it has more than ", most_bytes_, " bytes once it is decompressed");
}

// A big-endian CRC-32 of the output follows.
Result<std::string_view> BlockCodec::Unsnap(std::string_view block) {
  if (block.size() <= sizeof(uint32_t)) return Undecodable();
  const uint32_t checksum = __builtin_bswap32(Load<uint32_t>(block.end() - sizeof(uint32_t)));
  block.remove_suffix(sizeof(uint32_t));
  const int64_t size = ByteCursor(block).Varint<uint32_t>();
  if (size > most_bytes_) return TooLarge();
  out_.resize(size);
  ARROW_ASSIGN_OR_RAISE(arrow::util::Codec* const codec,
                        format::ThreadCodec(arrow::Compression::SNAPPY));
  const auto made = codec->Decompress(std::ssize(block), Unsigned(block), size,
                                      reinterpret_cast<uint8_t*>(out_.data()));
  if (!made.ok() || checksum != Crc32(out_)) {
    return Undecodable();
  }
  return std::string_view(out_);
}

Result<std::string_view> BlockCodec::Decompress(std::string_view block) {
  constexpr int64_t kFirstBytes = 16 << 10;
  if (is_snappy_) return Unsnap(block);
  if (!stream_) return block;
  ARROW_RETURN_NOT_OK(stream_->Reset());
  int64_t size = 0;
  while (!stream_->IsFinished()) {
    if (size == std::ssize(out_)) {
      if (size >= most_bytes_) return TooLarge();
      out_.resize(std::min(most_bytes_, std::max(kFirstBytes, 2 * size)));
    }
    const auto step =
        stream_->Decompress(std::ssize(block), Unsigned(block), std::ssize(out_) - size,
                            reinterpret_cast<uint8_t*>(out_.data() + size));
    if (!step.ok() || (step->bytes_read + step->bytes_written == 0 && !stream_->IsFinished())) {
      return Undecodable();
    }
    block.remove_prefix(step->bytes_read);
    size += step->bytes_written;
  }
  return std::string_view(out_).substr(0, size);
}

}  // namespace skipstone::iceberg
