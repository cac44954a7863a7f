// Finding and fetching the pages of one column chunk.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/rows.h"
#include "format/parquet/footer.h"
#include "format/parquet/page_header.h"
#include "format/parquet/page_indexes.h"
#include "io/range_reader.h"

namespace skipstone::parquet {

struct StoredPage {
  PageHeader header;
  std::span<const uint8_t> bytes;  // After the header, padded, and matching its checksum.
  // Holds those. A slice of its own would have all threads count references to Arrow's one device.
  std::shared_ptr<arrow::Buffer> owner;
};

// With an offset index it goes straight to a page. Without one it walks from header to header.
// It only moves forward.
class ChunkPages {
 public:
  // `index` may be null.
  ChunkPages(io::RangeReader& ranges, const ColumnChunk& chunk,
             std::shared_ptr<const OffsetIndex> index);

  const OffsetIndex* index() const { return index_.get(); }

  // Says that the dictionary, which ends at `offset`, will not be asked for.
  void SkipDictionary(int64_t offset);
  // As LeafReader::AddRanges.
  void AddRanges(const Rows& rows, std::vector<io::ByteRange>& ranges) const;

  // Unset if the chunk has no dictionary. Otherwise `end` is set to the offset after it.
  Result<std::optional<StoredPage>> ReadDictionary(int64_t& end);

  // REQUIRES: there is an index.
  Result<StoredPage> ReadPage(int64_t page);

  // Without an index: moves to the next data page, and fetches the one moved to.
  Result<PageHeader> NextHeader();
  Result<StoredPage> ReadCurrent();

 private:
  // Holds a header, which no checksum covers, against the footer.
  Status CheckHeader(const PageHeader& header) const;
  Result<PageHeader> HeaderAt(int64_t offset);
  Result<StoredPage> BodyAt(int64_t offset, const PageHeader& header);
  Result<StoredPage> ReadWhole(io::ByteRange range);
  // Makes the window cover `range`, reading up to `ahead` more bytes if it must read.
  Status Cover(io::ByteRange range, int64_t ahead);

  io::RangeReader& ranges_;
  io::ByteRange chunk_;
  bool compressed_;
  bool sealed_;
  uint32_t encodings_;
  std::shared_ptr<const OffsetIndex> index_;
  bool wants_dictionary_ = true;
  int64_t last_page_ = -1;  // The last that ReadPage() fetched.

  // The state of the walk.
  int64_t next_offset_;
  int64_t current_offset_ = 0;
  PageHeader current_;
  std::shared_ptr<arrow::Buffer> window_;
  io::ByteRange window_range_;
  io::ByteRange streak_;  // The last pages that were fetched with none left out between them.
};

}  // namespace skipstone::parquet
