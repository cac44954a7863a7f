// How much memory rows take as plain values, however compactly they were given.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

namespace skipstone::types {

// An estimate for the rows [first, first + count). A value that a dictionary, a run or a view
// repeats counts each time, and only those layouts cost time for each row.
int64_t PlainBytes(const arrow::ArrayData& values, int64_t first, int64_t count);
// The sum over the columns that are not null pointers.
int64_t PlainBytes(const arrow::ArrayDataVector& columns, int64_t first, int64_t count);

}  // namespace skipstone::types
