// The text that a string must contain to pass a LIKE. Searching all the strings' bytes for it at
// once leaves few that need the test itself.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/needle.h"

namespace skipstone::filter {

struct Node;

// Set only if `node` is never true where its column is null or lacks the result.
// REQUIRES: `node` reads one column.
std::optional<Needle> RequiredText(const Node& node);

// The rows of `strings` that may contain `needle`. Unset if that is many of them, or the strings do
// not lie side by side.
std::optional<std::vector<uint32_t>> RowsContaining(const arrow::ArrayData& strings,
                                                    const Needle& needle);

}  // namespace skipstone::filter
