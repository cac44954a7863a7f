#include "format/parquet/column_chunk.h"

#include <parquet/schema.h>

#include <algorithm>
#include <array>

#include "format/parquet/page_header.h"
#include "format/parquet/thrift.h"

namespace skipstone::parquet {
namespace {

// What a chunk states that serves only to check the rest. -1 or 0: it does not.
struct ChunkEchoes {
  int64_t type = -1;
  int64_t definition_levels = 0;  // The length of their histogram,
  int64_t present_values = 0;     // and its last count.
};

// As Thrift prescribes, the readers below pass over a field that has another type than the format
// gives its id: some writers put fields of their own at ids that were free at the time.
void ReadStatistics(ThriftReader& in, ThriftType type, RawStatistics& out) {
  in.Struct(type, [&](int id, ThriftType field) {
    if ((id == 7 || id == 8) && (field == ThriftType::kTrue || field == ThriftType::kFalse)) {
      (id == 7 ? out.max_is_exact : out.min_is_exact) = field == ThriftType::kTrue;
    }
    if (field != (id == 3 || id == 9 ? ThriftType::kI64 : ThriftType::kBinary)) return false;
    switch (id) {
      case 1:
        out.deprecated_max = in.Binary(field);
        return true;
      case 2:
        out.deprecated_min = in.Binary(field);
        return true;
      case 3:
        out.null_count = in.Int(field);
        return true;
      case 5:
        out.max = in.Binary(field);
        return true;
      case 6:
        out.min = in.Binary(field);
        return true;
      case 9:
        out.nan_count = in.Int(field);
        return true;
      default:
        return false;
    }
  });
}

void ReadEncodingStatistics(ThriftReader& in, ThriftType type, ColumnChunk& out) {
  bool other_encoding = false;
  in.List(type, [&](ThriftType item) {
    std::array<int64_t, 4> fields{};  // By id: page type, encoding, count.
    in.Struct(item, [&](int id, ThriftType field) {
      if (id < 1 || id > 3) return false;
      fields[id] = in.Int(field);
      return true;
    });
    if (!IsDataPage(fields[1])) return;
    out.num_data_pages += std::clamp<int64_t>(fields[3], 0, INT32_MAX);
    other_encoding |= !IsDictionaryEncoding(fields[2]);
  });
  out.only_dictionary_pages = out.num_data_pages > 0 && !other_encoding;
}

void ReadSizeStatistics(ThriftReader& in, ThriftType type, ChunkEchoes& out) {
  in.Struct(type, [&](int id, ThriftType field) {
    if (id != 3 || field != ThriftType::kList) return false;
    out.definition_levels =
        in.List(field, [&](ThriftType item) { out.present_values = in.Int(item); });
    return true;
  });
}

void ReadColumnMetadata(ThriftReader& in, ThriftType type, ColumnChunk& out, ChunkEchoes& echoes) {
  int64_t dictionary_offset = 0;
  in.Struct(type, [&](int id, ThriftType field) {
    const bool expected = id == 12 || id == 16  ? field == ThriftType::kStruct
                          : id == 2 || id == 13 ? field == ThriftType::kList
                                                : IsInteger(field);
    if (!expected) return false;
    switch (id) {
      case 1:
        echoes.type = in.Int(field);
        return true;
      case 2:
        in.List(field, [&](ThriftType item) { out.encodings |= 1U << (in.Int(item) & 31); });
        return true;
      case 4:
        out.codec = static_cast<int>(std::clamp<int64_t>(in.Int(field), -1, INT32_MAX));
        return true;
      case 5:
        out.num_values = in.Int(field);
        return true;
      case 6:
        out.uncompressed_bytes = in.Int(field);
        return true;
      case 7:
        out.pages.length = in.Int(field);
        return true;
      case 9:
        out.pages.offset = in.Int(field);
        return true;
      case 11:
        dictionary_offset = in.Int(field);
        return true;
      case 12:
        ReadStatistics(in, field, out.statistics);
        return true;
      case 13:
        ReadEncodingStatistics(in, field, out);
        return true;
      case 14:
        out.bloom_filter.offset = in.Int(field);
        return true;
      case 15:
        out.bloom_filter.length = in.Int(field);
        return true;
      case 16:
        ReadSizeStatistics(in, field, echoes);
        return true;
      default:
        return false;
    }
  });
  // Some writers put 0 for "no dictionary", and some for the data pages of an empty chunk.
  if (dictionary_offset > 0 && (dictionary_offset < out.pages.offset || out.pages.offset == 0)) {
    out.pages.offset = dictionary_offset;
  }
}

Status CheckChunkAgainst(const ColumnChunk& chunk, const ChunkEchoes& echoes,
                         const ::parquet::ColumnDescriptor& column, int64_t data_end) {
  constexpr int64_t kMaxSize = int64_t{1} << 46;  // So that sums and products cannot overflow.
  const auto plausible = [](int64_t size) { return size >= 0 && size <= kMaxSize; };
  if (chunk.codec < 0 || !plausible(chunk.num_values) || !plausible(chunk.uncompressed_bytes) ||
      !plausible(chunk.pages.offset) || !plausible(chunk.pages.length)) {
    return Corrupt("a codec, count, size or offset is missing or impossible");
  }
  constexpr int64_t kDataStart = 4;
  if (chunk.num_values > 0 && (chunk.pages.offset < kDataStart || chunk.pages.end() > data_end)) {
    return Corrupt("its pages lie outside the file's data");
  }
  if (echoes.type != column.physical_type()) return Corrupt("its type is not the schema's");
  const int levels = column.max_definition_level();
  if ((echoes.definition_levels > 0 && echoes.definition_levels != levels + 1) ||
      (levels == 0 && chunk.statistics.null_count > 0)) {
    return Corrupt("its nulls contradict the schema");
  }
  return Status::OK();
}

}  // namespace

Result<ColumnChunk> ParseColumnChunk(std::string_view encoded, const FileSchema& schema, int leaf,
                                     int64_t data_end) {
  ThriftReader in(encoded);
  ColumnChunk chunk{.codec = -1, .num_values = -1, .uncompressed_bytes = -1, .pages = {-1, -1}};
  ChunkEchoes echoes;
  bool elsewhere = false;
  in.Struct(ThriftType::kStruct, [&](int id, ThriftType field) {
    if (id == 1) {
      elsewhere = !in.Binary(field).empty();
    } else if (id == 3) {
      ReadColumnMetadata(in, field, chunk, echoes);
    } else if (id >= 4 && id <= 7 && IsInteger(field)) {
      io::ByteRange& range = id <= 5 ? chunk.offset_index : chunk.column_index;
      (id % 2 == 0 ? range.offset : range.length) = in.Int(field);
    } else {
      chunk.encrypted |= id == 8 && field == ThriftType::kStruct;
      return false;
    }
    return true;
  });
  if (!in.ok()) return Corrupt("the footer is corrupt there");
  if (elsewhere) return Corrupt("this is a summary file, whose data lies in other files");
  if (chunk.encrypted) return ColumnChunk{.codec = chunk.codec, .encrypted = true};
  const Status checked = CheckChunkAgainst(chunk, echoes, schema.descriptor(leaf), data_end);
  if (!checked.ok()) return Corrupt("the footer is corrupt there: ", checked.message());

  if (echoes.definition_levels > 0 && echoes.present_values >= 0 &&
      chunk.statistics.null_count != chunk.num_values - echoes.present_values) {
    chunk.statistics.null_count.reset();
  }
  if (schema.faults().short_chunk_length) {
    constexpr int64_t kDictionaryHeader = 100;
    chunk.pages.length += std::clamp<int64_t>(data_end - chunk.pages.end(), 0, kDictionaryHeader);
  }
  return chunk;
}

}  // namespace skipstone::parquet
