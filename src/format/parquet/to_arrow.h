// From Parquet's physical values to the Arrow type of their column.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "format/value_buffer.h"
#include "types/arrays.h"

namespace parquet {
class ColumnDescriptor;
}

namespace skipstone::parquet {

// Whether ToArrow() serves this pair. `type` is neither a dictionary nor an extension.
bool CanConvert(const ::parquet::ColumnDescriptor& column, const arrow::DataType& type);
// Whether it then cannot share the buffers that it is given.
bool ConversionCopies(const ::parquet::ColumnDescriptor& column, const arrow::DataType& type);

// An array without nulls. It shares the buffers of `values` where the layouts are the same.
// REQUIRES: CanConvert(column, *type), and values.Finish() was called.
Result<ArrayPtr> ToArrow(const format::ValueBuffer& values,
                         const ::parquet::ColumnDescriptor& column,
                         const std::shared_ptr<arrow::DataType>& type);

}  // namespace skipstone::parquet
