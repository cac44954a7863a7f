// Joining columns that were encoded apart into one Parquet file.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/error.h"

namespace skipstone::parquet {

// Pages are copied as they are, and only the offsets that point at them change. A row group's page
// indexes follow its pages, so nothing but the footer waits in memory. The file is sealed, and
// not synced.
class FileSplicer {
 public:
  // `schema` is from EncodeSchema(). Touches no file yet.
  FileSplicer(std::string path, std::shared_ptr<arrow::Buffer> schema);

  // `columns` are from EncodeColumn(), one for each field of the schema.
  Status AddRowGroup(std::span<const std::shared_ptr<arrow::Buffer>> columns, int64_t rows);
  // Returns the length of the footer. REQUIRES: there is a row group.
  Result<int64_t> Finish();

  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }
  int64_t row_groups() const { return row_groups_; }

 private:
  std::string path_;
  std::shared_ptr<arrow::Buffer> schema_;
  std::string encoded_groups_;
  int64_t row_groups_ = 0;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace skipstone::parquet
