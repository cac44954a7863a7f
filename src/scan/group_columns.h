// The readers of a query's columns in one row group, made as they are first needed.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "format/column_reader.h"
#include "table/opened_file.h"

namespace skipstone::scan {

// Columns are indices into OpenedFile::sources(). Errors do not name the file.
class GroupColumns {
 public:
  // REQUIRES: `file` outlives this.
  GroupColumns(const table::OpenedFile& file, int group, Decoder decoder, format::Reach reach);

  const table::OpenedFile& file() const { return file_; }
  Result<format::ColumnReader*> Reader(int column);
  // The uncompressed size of what the file stores for the column.
  Result<int64_t> StoredBytes(int column) const;

  // Says that `columns` are to be read for `rows`, so that nearby reads are merged.
  Status Expect(std::span<const int> columns, const Rows& rows);
  // How many rows of `columns` make about `bytes`. At least 1.
  Result<int64_t> RowsThatFit(std::span<const int> columns, int64_t bytes);
  // Sets out[column] for each of `columns`, using other threads too if `parallel`.
  Status Read(std::span<const int> columns, const Rows& rows, format::Form form, bool parallel,
              std::span<ArrayPtr> out);

 private:
  const table::OpenedFile& file_;
  int group_;
  std::unique_ptr<format::GroupInput> input_;
  std::vector<std::unique_ptr<format::ColumnReader>> readers_;
};

// Whether `array`, read for a column of `type` in Form::kEncoded, came as codes.
bool IsEncoded(const arrow::ArrayData& array, const arrow::DataType& type);
// The values that an encoded array's codes stand for. Any other array is returned as it is.
Result<ArrayPtr> Decoded(const ArrayPtr& array, const arrow::DataType& type);

}  // namespace skipstone::scan
