// What a source needs to know of Parquet.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "format/file_reader.h"

namespace skipstone::parquet {

format::FormatPtr Format();
format::FormatPtr ReadFormat(io::WireReader& in);

// Where the key of an encrypted file comes from. Thread-safe.
class KeySource {
 public:
  virtual ~KeySource() = default;

  // Of 16, 24 or 32 bytes. Asked whenever the file is opened.
  virtual Result<std::string> Key() const = 0;
  // As FileFormat::Write(). It must not write the key.
  virtual void Write(io::WireWriter& out) const = 0;
};

// For one file that DuckDB has encrypted.
format::FormatPtr EncryptedFormat(std::shared_ptr<const KeySource> key);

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
