#include "format/parquet/page_values.h"

#include <arrow/buffer.h>
#include <parquet/schema.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "format/byte_streams.h"
#include "format/parquet/file_schema.h"
#include "format/parquet/page_header.h"
#include "format/parquet/transcode.h"

namespace skipstone::parquet {
namespace {

constexpr int64_t kLengthBytes = 4;  // In front of each PLAIN string, and of runs of booleans.
// Strings are decompressed and searched this far ahead of the walk through their lengths.
constexpr int64_t kMaxAhead = 32 << 10;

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

bool PageValues::is_plain() const { return encoding_ == kPlain; }
bool PageValues::needs_libparquet() const { return encoding_ > kByteStreamSplit; }

Result<std::span<const uint8_t>> PageValues::Whole() {
  ARROW_RETURN_NOT_OK(body_->Need(body_->size()));
  return std::span(body_->data() + start_, body_->data() + body_->size());
}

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
  ARROW_ASSIGN_OR_RAISE(const auto input, Whole());
  ARROW_ASSIGN_OR_RAISE(const auto plain, FloatsToPlain(column_, encoding_, count_, input));
  transcoded_.Reset(kUncompressed, plain->span_as<uint8_t>(), plain, 0);
  Reset(transcoded_, 0, kPlain, count_);
  return Status::OK();
}

Status PageValues::Append(const Rows& positions, format::ValueBuffer& out) {
  using Type = ::parquet::Type;
  const Type::type type = column_.physical_type();
  if (needs_libparquet() && (type == Type::FLOAT || type == Type::DOUBLE)) {
    ARROW_RETURN_NOT_OK(Transcode());
  }
  if (encoding_ == kPlain) return AppendPlain(positions, out);
  if (encoding_ == kDeltaIntegers && (type == Type::INT32 || type == Type::INT64)) {
    return AppendDeltas(positions, out);
  }
  if ((encoding_ == kDeltaLengths && type == Type::BYTE_ARRAY) ||
      (encoding_ == kDeltaPrefixes &&
       (type == Type::BYTE_ARRAY || type == Type::FIXED_LEN_BYTE_ARRAY))) {
    return AppendDeltaStrings(positions, out);
  }
  if (encoding_ == kByteStreamSplit && type != Type::BYTE_ARRAY && type != Type::BOOLEAN) {
    return AppendSplit(positions, out);
  }
  if (encoding_ == kRle && type == Type::BOOLEAN) return AppendRuns(positions, out);
  return Corrupt("a page's encoding (number ", encoding_, ") is not supported for its type");
}

Status PageValues::AppendPlain(const Rows& positions, format::ValueBuffer& out) {
  if (width_ == format::ValueBuffer::kVariableWidth) return AppendStrings(positions, out);
  if (column_.physical_type() == ::parquet::Type::BOOLEAN) return AppendBits(positions, out);
  if (count_ * width_ > body_->size() - start_) return Corrupt("a page ends before its values do");
  ARROW_RETURN_NOT_OK(body_->Need(start_ + ((positions.back() + 1) * width_)));
  return out.AppendFixed(body_->data() + start_, positions);
}

Status PageValues::AppendDeltas(const Rows& positions, format::ValueBuffer& out) {
  ARROW_ASSIGN_OR_RAISE(const auto input, Whole());
  ARROW_RETURN_NOT_OK(out.Reserve(positions.count, positions.count * width_));
  started_ = started_ || deltas_.Start(input, count_);
  uint8_t* const to = out.data() + out.bytes();
  if (!started_ || !(width_ == 4 ? deltas_.Read(positions, reinterpret_cast<uint32_t*>(to))
                                 : deltas_.Read(positions, reinterpret_cast<uint64_t*>(to)))) {
    return Corrupt("a page's deltas are malformed, or end before its values do");
  }
  out.Commit(positions.count, positions.count * width_);
  return Status::OK();
}

Status PageValues::AppendDeltaStrings(const Rows& positions, format::ValueBuffer& out) {
  if (!started_) {
    ARROW_ASSIGN_OR_RAISE(const auto input, Whole());
    ARROW_RETURN_NOT_OK(delta_strings_.Start(input, count_, encoding_ == kDeltaPrefixes));
    started_ = true;
  }
  return delta_strings_.Append(positions, out);
}

Status PageValues::AppendSplit(const Rows& positions, format::ValueBuffer& out) {
  ARROW_ASSIGN_OR_RAISE(const auto streams, Whole());
  if (std::ssize(streams) != count_ * width_) {
    return Corrupt("a page has ", streams.size(), " bytes for ", count_, " values of ", width_);
  }
  ARROW_RETURN_NOT_OK(out.Reserve(positions.count, positions.count * width_));
  format::JoinByteStreams(streams.data(), count_, width_, positions, out.data() + out.bytes());
  out.Commit(positions.count, positions.count * width_);
  return Status::OK();
}

Status PageValues::AppendRuns(const Rows& positions, format::ValueBuffer& out) {
  if (!started_) {
    ARROW_ASSIGN_OR_RAISE(const auto input, Whole());
    const int64_t size = Load<uint32_t>(input.data());
    if (kLengthBytes + size > std::ssize(input)) return Corrupt("a page ends before its values do");
    codes_ = HybridReader(input.subspan(kLengthBytes, size), 1);
    started_ = true;
  }
  std::vector<uint32_t> bits(positions.count + 8);
  if (!codes_.Read(positions, bits.data()) || Largest(bits.data(), positions.count) > 1) {
    return Corrupt("a page's booleans are malformed, or end before its values do");
  }
  ARROW_RETURN_NOT_OK(out.Reserve(positions.count, positions.count));
  std::copy_n(bits.begin(), positions.count, out.data() + out.bytes());
  out.Commit(positions.count, positions.count);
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

Result<int64_t> PageValues::NeedStrings(int64_t offset, int64_t strings) {
  const int64_t ahead = std::min(kMaxAhead, strings * (body_->size() / count_));
  ARROW_RETURN_NOT_OK(body_->Need(offset + kLengthBytes));
  const int64_t first_end = offset + kLengthBytes + Load<uint32_t>(body_->data() + offset);
  ARROW_RETURN_NOT_OK(body_->Need(std::max(first_end, std::min(body_->size(), offset + ahead))));
  return first_end;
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
    ARROW_ASSIGN_OR_RAISE(const int64_t first_end, NeedStrings(offset, last - index));
    if (index == positions[next])
      ARROW_RETURN_NOT_OK(out.Reserve(1, first_end - offset - kLengthBytes));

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

// The search runs over lengths and strings alike. A hit that starts in a length, or runs on into
// the next string, keeps a string too many, which the caller's own test then drops.
Status PageValues::AppendContaining(const Rows& positions, const Needle& needle,
                                    format::ValueBuffer& out, std::vector<uint32_t>& found) {
  found.clear();
  const int64_t last = positions.back();
  int64_t index = string_index_;
  int64_t offset = string_offset_;
  int64_t next = 0;  // Into `positions`.
  while (index <= last) {
    ARROW_ASSIGN_OR_RAISE(const int64_t first_end, NeedStrings(offset, last - index));
    const uint8_t* const page = body_->data();
    const int64_t limit = std::max(first_end, std::min(body_->ready(), offset + kMaxAhead));
    int64_t hit = needle.Find(page + offset, page + limit) - page;
    // As above, the load may pass `limit`.
    for (int64_t end = 0; index <= last; ++index, offset = end) {
      end = offset + kLengthBytes + Load<uint32_t>(page + offset);
      if (end <= hit) [[likely]]
        continue;
      if (end > limit) break;
      hit = needle.Find(page + end, page + limit) - page;
      while (positions[next] < index) ++next;
      if (positions[next] > index) continue;
      const int64_t size = end - offset - kLengthBytes;
      ARROW_RETURN_NOT_OK(out.Reserve(1, size));
      CopyPadded(out.data() + out.bytes(), page + end - size, size);
      out.Commit(1, size);
      out.offsets()[out.count()] = static_cast<int32_t>(out.bytes());
      found.push_back(static_cast<uint32_t>(next));
    }
  }
  string_index_ = index;
  string_offset_ = offset;
  return Status::OK();
}

}  // namespace skipstone::parquet
