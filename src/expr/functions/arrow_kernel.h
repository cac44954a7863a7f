// Calls the kernels of Arrow that mean what DuckDB's functions do.
#pragma once

#include <arrow/compute/type_fwd.h>

#include <string>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::expr {

// What Arrow finds invalid, such as a pattern, is an ErrorKind::kFilter.
Result<ArrayPtr> CallArrow(const std::string& function, const ArrayPtr& values,
                           const arrow::compute::FunctionOptions* options = nullptr);

}  // namespace skipstone::expr
