// From the keys that order a column's values back to values.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "types/arrays.h"
#include "types/domain.h"

namespace skipstone::types {

// The inverse of CellReader::Key(). A float narrower than its key is rounded to the nearest.
// REQUIRES: `type` is of Domain::kInteger or kFloat and no dictionary, and holds each key.
Result<ArrayPtr> ArrayOfKeys(const TypePtr& type, std::span<const Int128> keys);

// One value. REQUIRES: `type` is of Domain::kBytes and no dictionary.
Result<ArrayPtr> ArrayOfBytes(const TypePtr& type, std::string_view bytes);

// The lowest bytes above all that start with `prefix`. Empty if there are none.
std::string PastPrefix(std::string prefix);

}  // namespace skipstone::types
