// Casting the values of a lake's file to the type that the catalog gives their column.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <limits>
#include <memory>

#include "base/error.h"

namespace skipstone::types {

// How DuckDB stores `infinity`. The negations are `-infinity`.
inline constexpr int32_t kInfiniteDate = std::numeric_limits<int32_t>::max();
inline constexpr int64_t kInfiniteTimestamp = std::numeric_limits<int64_t>::max();

// As in DuckDB, numbers round to the nearest float, timestamps are cut toward 1970, and infinite
// dates and timestamps stay infinite. A timestamp without a zone is taken to be in UTC. Any other
// value that `to` cannot hold is an error.
// REQUIRES: neither type is nested.
Result<std::shared_ptr<arrow::Array>> Promote(const std::shared_ptr<arrow::Array>& values,
                                              const std::shared_ptr<arrow::DataType>& to);

}  // namespace skipstone::types
