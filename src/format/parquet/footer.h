// A Parquet footer, decoded only as far as it is used.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "format/file_reader.h"
#include "format/parquet/column_chunk.h"
#include "format/parquet/file_schema.h"
#include "io/file.h"

namespace skipstone::parquet {

using format::RowGroup;

// Immutable. Parsing steps over the column chunks and notes where each begins; Chunk() decodes one.
class Footer {
 public:
  // `bytes` is the encoded FileMetaData, without the length and magic that follow it. It starts
  // at `offset` in its file.
  static Result<std::shared_ptr<const Footer>> Parse(std::shared_ptr<arrow::Buffer> bytes,
                                                     int64_t offset, bool sealed,
                                                     runtime::Cache& cache);

  const FileSchema& schema() const { return static_cast<const FileSchema&>(*schema_); }
  const std::shared_ptr<const format::FileSchema>& shared_schema() const { return schema_; }
  bool sealed() const { return sealed_; }
  int64_t num_rows() const { return num_rows_; }
  const std::vector<RowGroup>& row_groups() const { return row_groups_; }
  Result<ColumnChunk> Chunk(int row_group, int leaf) const;
  // The same for a reader of its pages, to whom encryption is an error.
  Result<ColumnChunk> ReadableChunk(int row_group, int leaf) const;

  const std::shared_ptr<arrow::Buffer>& buffer() const { return bytes_; }
  std::string_view bytes() const;
  int64_t memory_bytes() const;

 private:
  std::shared_ptr<arrow::Buffer> bytes_;
  std::shared_ptr<const format::FileSchema> schema_;
  int64_t offset_ = 0;
  bool sealed_ = false;
  int64_t num_rows_ = 0;
  std::vector<RowGroup> row_groups_;
  std::vector<uint32_t> chunk_offsets_;  // Into bytes_: the first row group's leaves, and so on.
};

// From the context's cache, or else from the file. With the right `size_hint`, or a footer of a few
// kilobytes, that takes one read. Errors name the file.
Result<std::shared_ptr<const Footer>> ReadFooter(io::InputFile& file, int64_t size_hint = 0);
// From the file, whatever the cache has.
Result<std::shared_ptr<const Footer>> ReadFooterAfresh(io::InputFile& file, int64_t size_hint = 0);

}  // namespace skipstone::parquet
