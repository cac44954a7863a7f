// Giving values that are not nested a column's type, without changing any.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

// A literal is one value that the caller spelled out, and converts more freely: see FitLiteral().
enum class Given : uint8_t { kData, kLiteral };

template <typename... Parts>
Status Misfit(const Parts&... parts) {
  return Error(ErrorKind::kSchema, parts...);
}

// REQUIRES: `values` are neither nested nor encoded, and some are not null.
Result<ArrayPtr> FitLeaf(const ArrayPtr& values, const TypePtr& type, Given source);

// An error if `values` are of the type json, and one is not JSON.
Status CheckJson(const arrow::ArrayData& values);

}  // namespace skipstone::ducklake
