#include "format/parquet/seal_tail.h"

#include <algorithm>

#include "base/bytes.h"
#include "format/parquet/seal.h"
#include "format/parquet/thrift_fields.h"
#include "format/parquet/thrift_writer.h"

namespace skipstone::parquet {

// The page indexes move, since each gains a checksum. So this cannot be done in place.
Result<std::string> SealTail(std::string_view tail, int64_t offset) {
  constexpr size_t kTrailer = 8;
  if (tail.size() < kTrailer || Load<uint32_t>(tail.end() - kTrailer) > tail.size() - kTrailer) {
    return Corrupt("the end of a Parquet file does not hold its footer");
  }
  const std::string_view old_footer = FooterOf(tail);
  const std::string_view before = tail.substr(0, old_footer.data() - tail.data());

  // What comes before the first index, such as the last pages, stays where it is.
  size_t kept = before.size();
  ThriftReader finder(old_footer);
  const auto note_index = [&](int id, ThriftType type) {
    if (id != InColumnChunk::kOffsetIndex && id != InColumnChunk::kColumnIndex) return false;
    kept = std::min<size_t>(kept, finder.Int(type) - offset);
    return true;
  };
  ForEachIn(finder, InFileMetaData::kRowGroups, [&] {
    ForEachIn(finder, InRowGroup::kColumns,
              [&] { finder.Struct(ThriftType::kStruct, note_index); });
  });

  std::string out(before.substr(0, kept));
  ThriftReader in(old_footer);
  bool in_bounds = true;
  const auto move_indexes = [&](std::string& chunk) {
    size_t start = 0;
    CopyStruct(in, chunk, [&](int id, ThriftType type, StructWriter& writer) {
      if (id < InColumnChunk::kOffsetIndex || id > InColumnChunk::kColumnIndexSize) return false;
      if (id == InColumnChunk::kOffsetIndex || id == InColumnChunk::kColumnIndex) {
        start = in.Int(type) - offset;
        writer.Int(id, type, offset + std::ssize(out));
        return true;
      }
      const int64_t size = in.Int(type);
      writer.Int(id, type, size);
      in_bounds &= start <= before.size() && static_cast<size_t>(size) <= before.size() - start;
      if (!in_bounds) return true;
      out += before.substr(start, size);
      AppendIndexChecksum(out, out.size() - size);
      return true;
    });
  };
  std::string footer;
  CopyEditingList(in, InFileMetaData::kRowGroups, footer, [&](std::string& group) {
    CopyEditingList(in, InRowGroup::kColumns, group, move_indexes);
  });
  if (!in.ok() || !in_bounds) return Corrupt("the end of a Parquet file lacks its page indexes");
  return out + SealedEnd(footer);
}

}  // namespace skipstone::parquet
