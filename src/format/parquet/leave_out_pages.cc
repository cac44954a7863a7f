#include "format/parquet/leave_out_pages.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "format/parquet/chunk_pages.h"
#include "format/parquet/page_indexes.h"
#include "format/parquet/thrift_fields.h"
#include "format/parquet/thrift_writer.h"
#include "runtime/operation.h"
#include "types/domain.h"

namespace skipstone::parquet {
namespace {

// What a chunk's metadata adds up over its pages.
struct PageTotals {
  int64_t pages = 0;
  int64_t values = 0;
  int64_t stored_bytes = 0;
  int64_t uncompressed_bytes = 0;
};

// For each page, whether it holds `rows`. Empty if one holds only some.
std::vector<bool> PagesOfExactly(const prune::RowSelection& rows, const OffsetIndex& index) {
  std::vector<bool> kept(index.size());
  for (const prune::RowRange& range : rows.ranges()) {
    const int64_t first = index.PageOf(range.begin);
    const int64_t last = index.PageOf(range.end - 1);
    if (index.first_rows[first] != range.begin || index.end_row(last) != range.end) return {};
    std::fill(kept.begin() + first, kept.begin() + last + 1, true);
  }
  return kept;
}

// Of the statistics, only a count of no nulls is sure to hold for any of the rows.
std::string WithTotals(std::string_view metadata, const PageTotals& totals, bool has_no_nulls) {
  constexpr int kNullCount = 3;  // In Statistics.
  constexpr int kPageCount = 3;  // In PageEncodingStats, of which such a chunk has one.
  ThriftReader in(metadata);
  std::string out;
  CopyStruct(in, out, [&](int id, ThriftType type, StructWriter& writer) {
    const auto replace = [&](int64_t value) {
      in.Skip(type);
      writer.Int(id, type, value);
      return true;
    };
    if (id == InColumnMetaData::kValues) return replace(totals.values);
    if (id == InColumnMetaData::kStored) return replace(totals.stored_bytes);
    if (id == InColumnMetaData::kUncompressed) return replace(totals.uncompressed_bytes);
    if (id == InColumnMetaData::kEncodingStatistics) {
      std::string items;
      const int64_t count = in.List(type, [&](ThriftType) {
        CopyStruct(in, items, [&](int inner, ThriftType inner_type, StructWriter& item) {
          if (inner != kPageCount) return false;
          in.Skip(inner_type);
          item.Int(inner, inner_type, totals.pages);
          return true;
        });
      });
      writer.Structs(id, count, items);
      return true;
    }
    if (id != InColumnMetaData::kStatistics && id != InColumnMetaData::kSizeStatistics) {
      return false;
    }
    in.Skip(type);
    if (id == InColumnMetaData::kStatistics && has_no_nulls) {
      StructWriter{writer.Field(id, type)}.Int(kNullCount, ThriftType::kI64, 0);
    }
    return true;
  });
  return out;
}

}  // namespace

Result<bool> LeaveOutPages(const ColumnChunk& chunk, int64_t group_rows,
                           const prune::RowSelection& rows, ChunkBytes& bytes) {
  ARROW_ASSIGN_OR_RAISE(const auto index, ReadOffsetIndex(*bytes.file, chunk, group_rows));
  if (!index || index->pages[0].offset != chunk.pages.offset) return false;
  const std::vector<bool> kept = PagesOfExactly(rows, *index);
  if (kept.empty()) return false;

  io::RangeReader ranges(*bytes.file);
  ChunkPages pages(ranges, chunk, index);
  PageTotals totals = {.values = chunk.num_values, .uncompressed_bytes = chunk.uncompressed_bytes};
  std::vector<io::ByteRange> stretches;
  std::string locations;
  for (int64_t page = 0, first_row = 0; page < index->size(); ++page) {
    const io::ByteRange range = index->pages[page];
    const int64_t page_rows = index->end_row(page) - index->first_rows[page];
    if (!kept[page]) {
      ARROW_RETURN_NOT_OK(bytes.file->operation().Poll());
      const Result<StoredPage> left_out = pages.ReadPage(page);
      // Decoding needs no such page, and no checksum covers a header. So its count of values is
      // believed only if it is the footer's for so many rows, as it is for vectors of one size.
      if (!left_out.ok() || types::Int128{left_out->header.num_values} * group_rows !=
                                types::Int128{chunk.num_values} * page_rows) {
        return false;
      }
      totals.values -= left_out->header.num_values;
      totals.uncompressed_bytes -=
          left_out->header.header_bytes + left_out->header.uncompressed_bytes;
      continue;
    }
    StructWriter location(locations);
    location.Int(kPageOffset, ThriftType::kI64, chunk.pages.offset + totals.stored_bytes);
    location.Int(kPageSize, ThriftType::kI32, range.length);
    location.Int(kPageFirstRow, ThriftType::kI64, first_row);
    first_row += page_rows;
    ++totals.pages;
    totals.stored_bytes += range.length;
    if (page == 0 || !kept[page - 1]) stretches.push_back({range.offset, 0});
    stretches.back().length += range.length;
  }
  if (totals.uncompressed_bytes <= 0) return false;

  std::string offset_index;
  StructWriter{offset_index}.Structs(kPageLocations, totals.pages, locations);
  bytes.metadata = WithTotals(bytes.metadata, totals, chunk.statistics.null_count == 0);
  bytes.pages.length = totals.stored_bytes;
  bytes.uncompressed_bytes = totals.uncompressed_bytes;
  bytes.stretches = std::move(stretches);
  bytes.offset_index = arrow::Buffer::FromString(std::move(offset_index));
  bytes.column_index = nullptr;
  return true;
}

}  // namespace skipstone::parquet
