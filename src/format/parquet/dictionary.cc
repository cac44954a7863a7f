// The values stay in the buffer that the page is decompressed into. Dictionaries are most of the
// memory that a selective scan touches, and fresh memory costs more than decoding into it.
#include "format/parquet/dictionary.h"

#include <arrow/buffer.h>
#include <parquet/schema.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.h"
#include "format/parquet/page_values.h"
#include "format/parquet/to_arrow.h"

namespace skipstone::parquet {
namespace {

Status DictionaryEndsEarly() { return Corrupt("its dictionary ends before its values do"); }

// `values` has `size` bytes of PLAIN strings in its buffer. Moves them together, over their
// lengths.
Status CloseUpStrings(int64_t count, int64_t size, format::ValueBuffer& values) {
  constexpr int64_t kBlock = 32;
  ARROW_RETURN_NOT_OK(values.Reserve(count, 0));
  uint8_t* const bytes = values.data();
  int32_t* const ends = values.offsets() + 1;
  int64_t from = 0;
  int64_t to = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t length = Load<uint32_t>(bytes + from);  // From the padding, at worst.
    from += sizeof(uint32_t);
    if (from + length > size) return DictionaryEndsEarly();
    // What a block writes too much must not reach what is yet to be read.
    if (length <= 2 * kBlock && from - to >= 2 * kBlock) {
      CopyPadded(bytes + to, bytes + from, length);
    } else {
      std::memmove(bytes + to, bytes + from, length);
    }
    from += length;
    to += length;
    ends[i] = static_cast<int32_t>(to);
  }
  values.Commit(count, to);
  return Status::OK();
}

Status DecodeEntries(PageBody& body, int64_t count, const ::parquet::ColumnDescriptor& column,
                     format::ValueBuffer& out) {
  if (column.physical_type() == ::parquet::Type::BOOLEAN) {
    PageValues bits(column);
    bits.Reset(body, 0, kPlain, count);
    return bits.Append({0, count}, out);
  }
  const bool strings = out.width() == format::ValueBuffer::kVariableWidth;
  const int64_t least_bytes = count * (strings ? int64_t{sizeof(uint32_t)} : out.width());
  if (least_bytes > body.size()) return DictionaryEndsEarly();
  ARROW_ASSIGN_OR_RAISE(auto buffer, body.TakeAll());
  out.Adopt(std::move(buffer));
  if (strings) return CloseUpStrings(count, body.size(), out);
  out.Commit(count, least_bytes);
  return Status::OK();
}

}  // namespace

Result<std::shared_ptr<Dictionary>> DecodeDictionary(StoredPage page, int codec,
                                                     const ::parquet::ColumnDescriptor& column,
                                                     const TypePtr& type) {
  const int64_t count = page.header.num_values;
  if (page.header.encoding != kPlain && page.header.encoding != kPlainDictionary) {
    return Corrupt("its dictionary's encoding (number ", page.header.encoding,
                   ") is not supported");
  }
  PageBody body;
  body.Reset(codec, page.bytes, std::move(page.owner), page.header.uncompressed_bytes);
  auto dictionary =
      std::make_shared<Dictionary>(Dictionary{format::ValueBuffer(PhysicalWidth(column), count)});
  if (count > 0) ARROW_RETURN_NOT_OK(DecodeEntries(body, count, column, dictionary->values));
  ARROW_RETURN_NOT_OK(dictionary->values.Finish());
  constexpr int64_t kFewEntries = 4096;
  if (count <= kFewEntries || !ConversionCopies(column, *type)) {
    ARROW_ASSIGN_OR_RAISE(dictionary->array, ToArrow(dictionary->values, column, type));
  }
  if (const int32_t* const offsets = dictionary->values.offsets()) {
    int32_t longest = 0;
    for (int64_t i = 0; i < count; ++i) longest = std::max(longest, offsets[i + 1] - offsets[i]);
    const int64_t mean = dictionary->values.bytes() / std::max<int64_t>(count, 1);
    dictionary->likely_bytes = std::max<int64_t>(mean, longest / 8);
  }
  return dictionary;
}

}  // namespace skipstone::parquet
