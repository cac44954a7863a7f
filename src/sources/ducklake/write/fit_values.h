// The checks of written values that go beyond their cast.
#pragma once

#include <arrow/type_fwd.h>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

template <typename... Parts>
Status Misfit(const Parts&... parts) {
  return Error(ErrorKind::kSchema, parts...);
}

// An error if `values` are of the type json, and one is not JSON.
Status CheckJson(const arrow::ArrayData& values);

}  // namespace skipstone::ducklake
