// Where a column chunk's pages are, and what its column index proves about them.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "format/parquet/footer.h"
#include "io/file.h"
#include "prune/evidence.h"

namespace skipstone::parquet {

// The data pages lie inside the chunk, in order, and each starts a new row.
struct OffsetIndex {
  std::vector<io::ByteRange> pages;  // With their headers.
  std::vector<int64_t> first_rows;   // Counted from the start of the row group. The first is 0.
  int64_t num_rows = 0;

  int64_t size() const { return static_cast<int64_t>(pages.size()); }
  int64_t end_row(int64_t page) const {
    return page + 1 < size() ? first_rows[page + 1] : num_rows;
  }
  // REQUIRES: 0 <= row < num_rows
  int64_t PageOf(int64_t row) const;
};

// The bytes of the chunk's index at `range`. Null if they are out of bounds, or fail their
// checksum.
Result<std::shared_ptr<arrow::Buffer>> ReadIndexBytes(io::InputFile& file, const ColumnChunk& chunk,
                                                      io::ByteRange range);

// These two are cached in the context. They give null if the chunk has no such index, or, with a
// warning, one that makes no sense: the pages can be read without it.
Result<std::shared_ptr<const OffsetIndex>> ReadOffsetIndex(io::InputFile& file,
                                                           const ColumnChunk& chunk,
                                                           int64_t num_rows);
// One zone per page of `offsets`. REQUIRES: `leaf` is not inside a list or map.
Result<std::shared_ptr<const prune::Evidence>> ReadColumnIndex(io::InputFile& file,
                                                               const FileSchema& schema,
                                                               const FileField& leaf,
                                                               const ColumnChunk& chunk,
                                                               const OffsetIndex& offsets);

}  // namespace skipstone::parquet
