// Testing rows that are in memory against a filter.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "filter/bound_filter.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

// A flag for each of `rows` rows. `column` gives the array that the first `depth` indices of one of
// the filter's paths lead to.
Result<std::vector<uint8_t>> PassingRows(
    const filter::BoundFilter& filter, int64_t rows, size_t depth,
    const std::function<ArrayPtr(std::span<const int> indices)>& column);

}  // namespace skipstone::ducklake
