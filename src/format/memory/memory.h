// Rows that are in no file, such as those that a lake's catalog holds.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "format/file_reader.h"

namespace skipstone::memory {

// `rows` has one column for each of the table's, of its type, then one for each of `extra_ids`,
// which is found by that field id. They count as one row group.
format::FormatPtr Format(std::shared_ptr<arrow::RecordBatch> rows, std::vector<int32_t> extra_ids);
format::FormatPtr ReadFormat(io::WireReader& in);

// Null if `format` is another.
std::shared_ptr<arrow::RecordBatch> RowsOf(const format::FileFormat& format);

}  // namespace skipstone::memory
