// Lists of a fixed size, which Parquet and catalogs store as any other list.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "types/arrays.h"

namespace skipstone::types {

// -1 unless `type` is such a list.
int32_t FixedSizeOf(const arrow::DataType& type);

// What the fixed-size lists in one value of `type` take in memory, even if it is null.
int64_t FixedListBytes(const arrow::DataType& type);

// `values` as a plain list, in which a null is empty, if they are of a fixed size. Otherwise as is.
Result<ArrayPtr> WithoutFixedSize(const ArrayPtr& values);

// An ErrorKind::kSchema if `type` has a fixed size, and one of `lists` another.
Status CheckListSizes(const arrow::ArrayData& lists, const arrow::DataType& type);

}  // namespace skipstone::types
