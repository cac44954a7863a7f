// Small operations on Arrow arrays that the readers share.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "base/error.h"
#include "base/rows.h"

namespace skipstone {

using ArrayPtr = std::shared_ptr<arrow::ArrayData>;
using TypePtr = std::shared_ptr<arrow::DataType>;

}  // namespace skipstone

namespace skipstone::types {

// The storage type of an extension type, and any other type as it is.
TypePtr WithoutExtension(const TypePtr& type);

// values[indices[i]] for each i, and null for a null index. REQUIRES: the indices are in range.
Result<ArrayPtr> TakeValues(const ArrayPtr& values, const ArrayPtr& indices);
Result<ArrayPtr> TakeRows(const ArrayPtr& values, const Rows& rows);

// REQUIRES: there is at least one piece.
Result<ArrayPtr> Concatenate(const arrow::ArrayDataVector& pieces);

Result<ArrayPtr> MakeNulls(const TypePtr& type, int64_t count);
// `count` copies of the first value.
Result<ArrayPtr> Repeat(const ArrayPtr& value, int64_t count);

// The field at `index` of a struct array, null wherever the struct is.
Result<ArrayPtr> StructField(const ArrayPtr& structs, int index);

// The same buffers as another type of the same layout.
ArrayPtr WithType(const ArrayPtr& array, TypePtr type);

// Fails if a value would change.
Result<ArrayPtr> CastExactly(const ArrayPtr& array, const TypePtr& type);

}  // namespace skipstone::types
