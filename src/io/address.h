// Paths as people type them.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace skipstone::io {

// The plain path for `~`, `~/x`, `~user/x` or a `file:` URI, which is percent-decoded. Any other
// path or URI is returned as it is. An empty path, or one that holds a NUL, is an error.
Result<std::string> ExpandPath(std::string_view address);

// A `%` that two hexadecimal digits do not follow stays as it is, and so does `+`.
std::string PercentDecode(std::string_view text);

}  // namespace skipstone::io
