// What a source needs to know of Parquet.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "format/file_reader.h"

namespace skipstone::parquet {

format::FormatPtr Format();
format::FormatPtr ReadFormat(io::WireReader& in);

struct FileSummary {
  std::shared_ptr<const format::FileSchema> schema;
  int64_t num_rows = 0;
  std::string_view writer;                  // As printable text. It lives as long as `schema`.
  std::shared_ptr<arrow::Buffer> metadata;  // As stored: an encoded FileMetaData.
  bool sealed = false;                      // That has the checksum which we write, and matches it.
};

// From the context's cache, or else from the end of the file. Errors name the file.
Result<FileSummary> Summarize(io::InputFile& file, int64_t metadata_bytes = 0);

// Undoes FileSchema::Pack().
Result<std::shared_ptr<const format::FileSchema>> UnpackSchema(std::string_view packed,
                                                               runtime::Cache& cache);

}  // namespace skipstone::parquet
