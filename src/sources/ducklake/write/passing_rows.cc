#include "sources/ducklake/write/passing_rows.h"

#include <arrow/array/data.h>

namespace skipstone::ducklake {

Result<std::vector<uint8_t>> PassingRows(
    const filter::BoundFilter& filter, int64_t rows, size_t depth,
    const std::function<ArrayPtr(std::span<const int> indices)>& column) {
  arrow::ArrayDataVector columns;
  for (const filter::ColumnPath& path : filter.columns) {
    ArrayPtr& values = columns.emplace_back(column(path.indices));
    for (const int field : std::span(path.indices).subspan(depth)) {
      ARROW_ASSIGN_OR_RAISE(values, types::StructField(values, field));
    }
  }
  std::vector<uint8_t> passing(rows, 1);
  ARROW_RETURN_NOT_OK(filter::KeepMatches(filter, columns, passing));
  return passing;
}

}  // namespace skipstone::ducklake
