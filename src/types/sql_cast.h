// The SQL policies of Cast(), which is what others call.
#pragma once

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::types {

// REQUIRES: `values` are not of a dictionary type.
Result<ArrayPtr> CastAsSql(const ArrayPtr& values, const TypePtr& to, bool or_null);

}  // namespace skipstone::types
