#include "format/parquet/page_values.h"

#include <arrow/buffer.h>
#include <parquet/schema.h>

#include <algorithm>

#include "base/bytes.h"
#include "format/parquet/file_schema.h"
#include "format/parquet/page_header.h"
#include "format/parquet/transcode.h"

namespace skipstone::parquet {
namespace {

constexpr int64_t kLengthBytes = 4;  // In front of each PLAIN string.

SKIPSTONE_VECTORIZED uint32_t Largest(const uint32_t* codes, int64_t count) {
  uint32_t largest = 0;
  for (int64_t i = 0; i < count; ++i) largest = std::max(largest, codes[i]);
  return largest;
}

}  // namespace

PageValues::PageValues(const ::parquet::ColumnDescriptor& column)
    : column_(column), width_(PhysicalWidth(column)) {}

void PageValues::Reset(PageBody& body, int64_t start, int64_t encoding, int64_t count) {
  body_ = &body;
  start_ = start;
  encoding_ = encoding;
  count_ = count;
  started_ = false;
  string_index_ = 0;
  string_offset_ = start;
}

bool PageValues::holds_codes() const { return IsDictionaryEncoding(encoding_); }

Status PageValues::ReadCodes(const Rows& positions, int64_t dictionary_size, uint32_t* out) {
  if (!started_) {
    ARROW_RETURN_NOT_OK(body_->Need(std::max(body_->size(), start_ + 1)));
    const int bit_width = body_->data()[start_];
    if (bit_width > 32) return Corrupt("a page has codes of ", bit_width, " bits");
    codes_ = HybridReader({body_->data() + start_ + 1, body_->data() + body_->size()}, bit_width);
    started_ = true;
  }
  if (!codes_.Read(positions, out)) return Corrupt("a page ends before its values do");
  if (Largest(out, positions.count) >= dictionary_size) {
    return Corrupt("a page refers to an entry that its dictionary lacks");
  }
  return Status::OK();
}

Status PageValues::Transcode() {
  ARROW_RETURN_NOT_OK(body_->Need(body_->size()));
  ARROW_ASSIGN_OR_RAISE(
      auto plain,
      ToPlain(column_, encoding_, count_, {body_->data() + start_, body_->data() + body_->size()}));
  transcoded_.Reset(kUncompressed, std::move(plain), 0, 0);
  Reset(transcoded_, 0, kPlain, count_);
  return Status::OK();
}

Status PageValues::Append(const Rows& positions, format::ValueBuffer& out) {
  const ::parquet::Type::type type = column_.physical_type();
  if (encoding_ == ::parquet::Encoding::DELTA_BINARY_PACKED &&
      (type == ::parquet::Type::INT32 || type == ::parquet::Type::INT64)) {
    return AppendDeltas(positions, out);
  }
  if (encoding_ != kPlain) ARROW_RETURN_NOT_OK(Transcode());
  if (width_ == format::ValueBuffer::kVariableWidth) return AppendStrings(positions, out);
  if (type == ::parquet::Type::BOOLEAN) return AppendBits(positions, out);
  if (count_ * width_ > body_->size() - start_) return Corrupt("a page ends before its values do");
  ARROW_RETURN_NOT_OK(body_->Need(start_ + ((positions.back() + 1) * width_)));
  return out.AppendFixed(body_->data() + start_, positions);
}

Status PageValues::AppendDeltas(const Rows& positions, format::ValueBuffer& out) {
  ARROW_RETURN_NOT_OK(body_->Need(body_->size()));
  ARROW_RETURN_NOT_OK(out.Reserve(positions.count, positions.count * width_));
  started_ =
      started_ || deltas_.Start({body_->data() + start_, body_->data() + body_->size()}, count_);
  uint8_t* const to = out.data() + out.bytes();
  if (!started_ || !(width_ == 4 ? deltas_.Read(positions, reinterpret_cast<uint32_t*>(to))
                                 : deltas_.Read(positions, reinterpret_cast<uint64_t*>(to)))) {
    return Corrupt("a page's deltas are malformed, or end before its values do");
  }
  out.Commit(positions.count, positions.count * width_);
  return Status::OK();
}

Status PageValues::AppendBits(const Rows& positions, format::ValueBuffer& out) {
  ARROW_RETURN_NOT_OK(body_->Need(start_ + (positions.back() / 8) + 1));
  ARROW_RETURN_NOT_OK(out.Reserve(positions.count, positions.count));
  const uint8_t* const bits = body_->data() + start_;
  uint8_t* const bytes = out.data() + out.bytes();
  for (int64_t i = 0; i < positions.count; ++i) {
    const int64_t position = positions[i];
    bytes[i] = (bits[position >> 3] >> (position & 7)) & 1;
  }
  out.Commit(positions.count, positions.count);
  return Status::OK();
}

// Strings can only be found by walking their lengths. Decompression keeps a little ahead of the
// walk, so the bytes are still in the processor's cache when they are copied.
Status PageValues::AppendStrings(const Rows& positions, format::ValueBuffer& out) {
  const int64_t payload = body_->size() - start_ - (kLengthBytes * count_);
  if (payload < 0) return Corrupt("a page ends before its values do");
  ARROW_RETURN_NOT_OK(out.Reserve(positions.count, payload * positions.count / count_));

  const int64_t last = positions.back();
  int64_t index = string_index_;
  int64_t offset = string_offset_;
  int64_t next = 0;  // Into `positions`.
  while (index <= last) {
    // Whatever else is short, this makes one more whole string readable and storable.
    constexpr int64_t kMaxAhead = 32 << 10;
    const int64_t ahead = std::min(kMaxAhead, (last - index) * (body_->size() / count_));
    ARROW_RETURN_NOT_OK(body_->Need(offset + kLengthBytes));
    const int64_t first_size = Load<uint32_t>(body_->data() + offset);
    const int64_t first_end = offset + kLengthBytes + first_size;
    ARROW_RETURN_NOT_OK(body_->Need(std::max(first_end, std::min(body_->size(), offset + ahead))));
    if (index == positions[next]) ARROW_RETURN_NOT_OK(out.Reserve(1, first_size));

    const uint8_t* const page = body_->data();
    const int64_t ready = body_->ready();
    uint8_t* const to = out.data();
    const int64_t capacity = out.byte_capacity();
    int32_t* const ends = out.offsets() + out.count() + 1;
    int64_t end = out.bytes();
    int64_t taken = 0;
    const Rows wanted = positions.Slice(next, positions.count - next);
    // The load may pass `ready` by a few bytes, into the padding. Then the test after it fails.
    for (; index <= last; ++index) {
      const int64_t size = Load<uint32_t>(page + offset);
      if (offset + kLengthBytes + size > ready) break;
      if (index == wanted[taken]) {
        if (end + size > capacity) break;
        CopyPadded(to + end, page + offset + kLengthBytes, size);
        end += size;
        ends[taken++] = static_cast<int32_t>(end);
      }
      offset += kLengthBytes + size;
    }
    out.Commit(taken, end - out.bytes());
    next += taken;
  }
  string_index_ = index;
  string_offset_ = offset;
  return Status::OK();
}

}  // namespace skipstone::parquet
