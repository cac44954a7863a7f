// Joining columns that were encoded apart into one Parquet file.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "io/file.h"

namespace skipstone::parquet {

// What the footer of a file of ours says about one leaf of one row group.
struct ChunkPlace {
  std::string_view metadata;  // The encoded ColumnMetaData.
  io::ByteRange pages;
  io::ByteRange offset_index;
  io::ByteRange column_index;
  int64_t uncompressed_bytes = 0;
};
// Adds all those of the encoded FileMetaData. False if it is malformed.
bool FindChunks(std::string_view footer, std::vector<ChunkPlace>& out);

// One leaf of one row group, on its way to a new file.
struct ChunkBytes {
  struct Stretch {
    io::ByteRange range;
    bool in_file = false;  // Or else in `encoded`.
  };

  std::string metadata;
  io::ByteRange
      pages;  // As the metadata and the offset index have it. Without a file, in `encoded`.
  int64_t uncompressed_bytes = 0;
  io::InputFile* file = nullptr;
  std::shared_ptr<arrow::Buffer> encoded;
  std::shared_ptr<arrow::Buffer> offset_index;
  std::shared_ptr<arrow::Buffer> column_index;  // May be null.
  std::vector<Stretch> stretches;               // With a file: where the pages are.
};
// Those of a column from EncodeColumn().
Result<std::vector<ChunkBytes>> ChunksOf(const std::shared_ptr<arrow::Buffer>& encoded);

// Pages are copied as they are, and only the offsets that point at them change. A row group's page
// indexes follow its pages, so nothing but the footer waits in memory. The file is sealed, and
// not synced.
class FileSplicer {
 public:
  // `schema` is from EncodeSchema(). Touches no file yet.
  FileSplicer(std::string path, std::shared_ptr<arrow::Buffer> schema);

  // One chunk for each leaf of the schema.
  Status AddRowGroup(std::span<const ChunkBytes> chunks, int64_t rows);
  // Returns the length of the footer. REQUIRES: there is a row group.
  Result<int64_t> Finish();

  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }
  int64_t row_groups() const { return row_groups_; }

 private:
  // Both write `parts` first, and leave it empty.
  Status Write(std::vector<std::string_view>& parts);
  Status CopyPages(const ChunkBytes& chunk, std::vector<std::string_view>& parts);

  std::string path_;
  std::shared_ptr<arrow::Buffer> schema_;
  std::string encoded_groups_;
  int64_t row_groups_ = 0;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
  bool exists_ = false;
};

}  // namespace skipstone::parquet
