// The policies of Cast(), each in its own file. Only Cast() calls them.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::types {

// promote.cc. REQUIRES: neither type is nested.
Result<std::shared_ptr<arrow::Array>> Promote(const std::shared_ptr<arrow::Array>& values,
                                              const TypePtr& to);
// store_cast.cc. REQUIRES: `values` are neither nested nor encoded.
Result<ArrayPtr> CastToStore(const ArrayPtr& values, const TypePtr& to, bool is_literal);
// sql_cast.cc. REQUIRES: `values` are not of a dictionary type.
Result<ArrayPtr> CastAsSql(const ArrayPtr& values, const TypePtr& to, bool or_null);

}  // namespace skipstone::types
