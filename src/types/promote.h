// Casting the values of a lake's file to the type that the catalog gives their column.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "base/error.h"
#include "types/calendar.h"

namespace skipstone::types {

// As in DuckDB, numbers round to the nearest float, timestamps are cut toward 1970, and infinite
// dates and timestamps stay infinite. A timestamp without a zone is taken to be in UTC. Any other
// value that `to` cannot hold is an error.
// REQUIRES: neither type is nested.
Result<std::shared_ptr<arrow::Array>> Promote(const std::shared_ptr<arrow::Array>& values,
                                              const std::shared_ptr<arrow::DataType>& to);

}  // namespace skipstone::types
