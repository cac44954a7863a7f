#include "format/parquet/page_indexes.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <string>
#include <utility>

#include "format/parquet/seal.h"
#include "format/parquet/size_limits.h"
#include "format/parquet/thrift.h"
#include "format/parquet/trusted_statistics.h"
#include "runtime/operation.h"

namespace skipstone::parquet {
namespace {

template <typename Index, typename Parse>
Result<std::shared_ptr<const Index>> ReadIndex(io::InputFile& file, char part,
                                               const ColumnChunk& chunk, io::ByteRange range,
                                               const Parse& parse) {
  if (range.length == 0) return nullptr;
  runtime::Cache& cache = file.operation().runtime().cache;
  std::string key = file.identity().Key(part, chunk.key);
  if (auto known = cache.Find<Index>(key)) return known;

  ARROW_ASSIGN_OR_RAISE(const auto bytes, ReadIndexBytes(file, chunk, range));
  std::shared_ptr<const Index> index = bytes ? parse(std::string_view(*bytes)) : nullptr;
  if (index) {
    constexpr int64_t kGrowthOnDecoding = 3;
    cache.Insert(std::move(key), index, kGrowthOnDecoding * range.length);
  } else {
    file.operation().Warn(
        "page index", Concat(file.identity().path, ": a page index is corrupt and is not used"));
  }
  return index;
}

// Null if it is corrupt, and without pages if it is sound but of no use.
std::shared_ptr<const OffsetIndex> ParseOffsetIndex(std::string_view bytes,
                                                    const ColumnChunk& chunk, int64_t num_rows) {
  const auto index = std::make_shared<OffsetIndex>();
  index->num_rows = num_rows;
  ThriftReader in(bytes);
  int64_t next_offset = chunk.pages.offset;
  const auto read_location = [&](ThriftType type) {
    io::ByteRange page;
    int64_t first_row = -1;
    in.Struct(type, [&](int id, ThriftType field) {
      if (id < 1 || id > 3) return false;
      (id == 1 ? page.offset : id == 2 ? page.length : first_row) = in.Int(field);
      return true;
    });
    const bool in_order =
        index->pages.empty() ? first_row == 0 : first_row >= index->first_rows.back();
    if (!in_order || first_row > num_rows || page.offset < next_offset || page.length <= 0 ||
        page.length > chunk.pages.end() - page.offset) {
      in.Fail();
      return;
    }
    next_offset = page.end();
    index->pages.push_back(page);
    index->first_rows.push_back(first_row);
  };
  in.Struct(ThriftType::kStruct, [&](int id, ThriftType field) {
    if (id == 1) in.List(field, read_location);
    return id == 1;
  });
  if (!in.ok() || index->pages.empty()) return nullptr;
  // Some writers leave the header out of a page's size. Those count a list's values as rows, too.
  bool has_gaps = false;
  for (int64_t page = 0; page < index->size(); ++page) {
    const int64_t end =
        page + 1 < index->size() ? index->pages[page + 1].offset : chunk.pages.end();
    has_gaps |= end != index->pages[page].end();
    index->pages[page].length = end - index->pages[page].offset;
  }
  if (has_gaps && chunk.num_values != num_rows) return std::make_shared<OffsetIndex>();
  // A page in which no row starts is empty, or goes on with a row. Only a walk can tell which.
  const bool lists_such_a_page =
      std::ranges::adjacent_find(index->first_rows) != index->first_rows.end() ||
      index->first_rows.back() == num_rows;
  return lists_such_a_page ? std::make_shared<OffsetIndex>() : index;
}

std::shared_ptr<const prune::Evidence> ParseColumnIndex(std::string_view bytes,
                                                        const FileSchema& schema,
                                                        const FileField& leaf,
                                                        const OffsetIndex& offsets) {
  std::vector<RawStatistics> pages(offsets.size());
  std::vector<bool> null_pages(pages.size());
  ThriftReader in(bytes);
  int required_lists = 0;
  in.Struct(ThriftType::kStruct, [&](int id, ThriftType field) {
    if (id != 1 && id != 2 && id != 3 && id != 5 && id != 8) return false;
    required_lists |= 1 << id;
    size_t next = 0;
    const int64_t size = in.List(field, [&](ThriftType item) {
      if (next == pages.size()) {
        in.Fail();
      } else if (id == 1) {
        null_pages[next++] = in.ListedBool();
      } else if (id <= 3) {
        (id == 2 ? pages[next++].min : pages[next++].max) = in.Binary(item);
      } else {
        (id == 5 ? pages[next++].null_count : pages[next++].nan_count) = in.Int(item);
      }
    });
    if (size != offsets.size()) in.Fail();
    return true;
  });
  if (!in.ok() || (required_lists & 0b1110) != 0b1110) return nullptr;

  const StatisticsReader reader(schema, leaf);
  const auto evidence = std::make_shared<prune::Evidence>(reader.domain(), offsets.size());
  for (int64_t page = 0; page < offsets.size(); ++page) {
    const int64_t rows = offsets.end_row(page) - offsets.first_rows[page];
    // The flag and the count must agree: Polars flags every page that holds a NaN as all null.
    if (null_pages[page] != (pages[page].null_count == rows)) continue;
    if (null_pages[page]) pages[page].min = pages[page].max = std::nullopt;
    reader.Read(pages[page], rows, page, *evidence);
  }
  return evidence;
}

}  // namespace

int64_t OffsetIndex::PageOf(int64_t row) const {
  return std::ranges::upper_bound(first_rows, row) - first_rows.begin() - 1;
}

Result<std::shared_ptr<arrow::Buffer>> ReadIndexBytes(io::InputFile& file, const ColumnChunk& chunk,
                                                      io::ByteRange range) {
  if (range.length < 0 || range.length > kMaxPageIndexBytes) return nullptr;
  const io::ByteRange stored{range.offset, range.length + (chunk.sealed ? kIndexChecksumBytes : 0)};
  if (!file.CheckRange(stored).ok()) return nullptr;
  ARROW_ASSIGN_OR_RAISE(auto bytes, file.Read(stored));
  if (!chunk.sealed) return bytes;
  if (!IndexMatchesChecksum(std::string_view(*bytes))) return nullptr;
  return arrow::SliceBuffer(std::move(bytes), 0, range.length);
}

Result<std::shared_ptr<const OffsetIndex>> ReadOffsetIndex(io::InputFile& file,
                                                           const ColumnChunk& chunk,
                                                           int64_t num_rows) {
  const auto parse = [&](std::string_view bytes) {
    return ParseOffsetIndex(bytes, chunk, num_rows);
  };
  ARROW_ASSIGN_OR_RAISE(auto index,
                        ReadIndex<OffsetIndex>(file, 'O', chunk, chunk.offset_index, parse));
  return index && index->size() > 0 ? index : nullptr;
}

Result<std::shared_ptr<const prune::Evidence>> ReadColumnIndex(io::InputFile& file,
                                                               const FileSchema& schema,
                                                               const FileField& leaf,
                                                               const ColumnChunk& chunk,
                                                               const OffsetIndex& offsets) {
  return ReadIndex<prune::Evidence>(
      file, 'C', chunk, chunk.column_index,
      [&](std::string_view bytes) { return ParseColumnIndex(bytes, schema, leaf, offsets); });
}

}  // namespace skipstone::parquet
