#include "format/parquet/leave_out_rows.h"

#include <arrow/buffer.h>
#include <parquet/schema.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/checksum.h"
#include "format/parquet/chunk_pages.h"
#include "format/parquet/data_page.h"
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

// A run in the hybrid encoding, of numbers that fit a byte.
void AppendLevelRun(int level, int64_t count, std::string& out) {
  if (count == 0) return;
  AppendVarint<uint64_t>(out, 2 * count);
  out += static_cast<char>(level);
}

// In the second version of pages, without nulls or compression.
void AppendPlainPage(int64_t rows, std::string_view repetitions, std::string_view definitions,
                     const format::ValueBuffer& values, std::string& out) {
  std::string body(repetitions);
  body.append(definitions).append(reinterpret_cast<const char*>(values.data()), values.bytes());
  const auto checksum =
      static_cast<int32_t>(Crc32({reinterpret_cast<const uint8_t*>(body.data()), body.size()}));
  const auto write_first = [](std::initializer_list<int64_t> fields, StructWriter& writer) {
    for (int id = 1; const int64_t field : fields) writer.Int(id++, ThriftType::kI32, field);
  };
  {
    constexpr int kDetails = 8;       // In PageHeader.
    constexpr int kIsCompressed = 7;  // In DataPageHeaderV2.
    StructWriter header(out);
    write_first({kDataPageV2, std::ssize(body), std::ssize(body), checksum}, header);
    StructWriter details(header.Field(kDetails, ThriftType::kStruct));
    write_first({values.count(), /*nulls=*/0, rows, kPlain, std::ssize(definitions),
                 std::ssize(repetitions)},
                details);
    details.Field(kIsCompressed, ThriftType::kFalse);
  }
  out += body;
}

// Appends a page with only `rows` of `stored`, and returns how many values it has. Unset unless
// the page holds `page_rows` vectors: lists of plain, uncompressed numbers, with no null.
Result<std::optional<int64_t>> CutVectors(const ::parquet::ColumnDescriptor& column, int codec,
                                          StoredPage stored, int64_t page_rows,
                                          const prune::RowSelection& rows, std::string& out) {
  const int width = PhysicalWidth(column);
  if (codec != kUncompressed || stored.header.type != kDataPageV2 ||
      stored.header.encoding != kPlain || column.max_repetition_level() != 1 ||
      column.max_definition_level() >= UINT8_MAX || width < 2) {
    return std::nullopt;
  }
  DataPage page(column, codec, /*always_compressed=*/false);
  ARROW_RETURN_NOT_OK(page.Open(std::move(stored), /*stops_early=*/false));
  const std::vector<int32_t>& starts = page.row_starts();
  if (!page.definitions().empty() || std::ssize(starts) != page_rows + 1 || starts[0] != 0) {
    return std::nullopt;
  }
  format::ValueBuffer values(width, 0);
  std::string repetitions;
  for (const prune::RowRange& range : rows.ranges()) {
    const int64_t first = starts[range.begin];
    ARROW_RETURN_NOT_OK(page.values().Append({first, starts[range.end] - first}, values));
    for (int64_t row = range.begin; row < range.end; ++row) {
      AppendLevelRun(0, 1, repetitions);
      AppendLevelRun(1, starts[row + 1] - starts[row] - 1, repetitions);
    }
  }
  std::string definitions;
  AppendLevelRun(column.max_definition_level(), values.count(), definitions);
  AppendPlainPage(rows.num_rows(), repetitions, definitions, values, out);
  return values.count();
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

Result<bool> LeaveOutRows(const ::parquet::ColumnDescriptor& column, const ColumnChunk& chunk,
                          int64_t group_rows, const prune::RowSelection& rows, ChunkBytes& bytes) {
  ARROW_ASSIGN_OR_RAISE(const auto index, ReadOffsetIndex(*bytes.file, chunk, group_rows));
  if (!index || index->pages[0].offset != chunk.pages.offset) return false;

  io::RangeReader ranges(*bytes.file);
  ChunkPages pages(ranges, chunk, index);
  PageTotals totals = {.values = chunk.num_values, .uncompressed_bytes = chunk.uncompressed_bytes};
  std::vector<ChunkBytes::Stretch> stretches;
  std::string cut_pages;
  std::string locations;
  for (int64_t page = 0, first_row = 0; page < index->size(); ++page) {
    const int64_t page_rows = index->end_row(page) - index->first_rows[page];
    const auto kept = prune::Slice(rows, index->first_rows[page], index->end_row(page));
    ChunkBytes::Stretch next = {index->pages[page], /*in_file=*/true};
    if (kept.num_rows() < page_rows) {
      ARROW_RETURN_NOT_OK(bytes.file->operation().Poll());
      // Damage is left to the decoder, which names it, or has no need of the page.
      Result<StoredPage> old = pages.ReadPage(page);
      // No checksum covers a header. So its count of values is believed only if it is the footer's
      // for so many rows, as it is for vectors of one size.
      if (!old.ok() || types::Int128{old->header.num_values} * group_rows !=
                           types::Int128{chunk.num_values} * page_rows) {
        return false;
      }
      totals.values -= old->header.num_values;
      totals.uncompressed_bytes -= old->header.header_bytes + old->header.uncompressed_bytes;
      if (kept.empty()) continue;
      const int64_t start = std::ssize(cut_pages);
      const auto values =
          CutVectors(column, chunk.codec, *std::move(old), page_rows, kept, cut_pages)
              .ValueOr(std::nullopt);
      if (!values) return false;
      next = {{start, std::ssize(cut_pages) - start}, /*in_file=*/false};
      totals.values += *values;
      totals.uncompressed_bytes += next.range.length;
    }
    StructWriter location(locations);
    location.Int(kPageOffset, ThriftType::kI64, chunk.pages.offset + totals.stored_bytes);
    location.Int(kPageSize, ThriftType::kI32, next.range.length);
    location.Int(kPageFirstRow, ThriftType::kI64, first_row);
    first_row += kept.num_rows();
    ++totals.pages;
    totals.stored_bytes += next.range.length;
    if (!stretches.empty() && stretches.back().in_file == next.in_file &&
        stretches.back().range.end() == next.range.offset) {
      stretches.back().range.length += next.range.length;
    } else {
      stretches.push_back(next);
    }
  }
  if (totals.uncompressed_bytes <= 0) return false;

  std::string offset_index;
  StructWriter{offset_index}.Structs(kPageLocations, totals.pages, locations);
  bytes.metadata = WithTotals(bytes.metadata, totals, chunk.statistics.null_count == 0);
  bytes.pages.length = totals.stored_bytes;
  bytes.uncompressed_bytes = totals.uncompressed_bytes;
  bytes.stretches = std::move(stretches);
  bytes.encoded = arrow::Buffer::FromString(std::move(cut_pages));
  bytes.offset_index = arrow::Buffer::FromString(std::move(offset_index));
  bytes.column_index = nullptr;
  return true;
}

}  // namespace skipstone::parquet
