// Finds plain text that a regular expression cannot match without, so that it can be searched for.
#pragma once

#include <string>
#include <string_view>

namespace skipstone::expr {

// Empty if there is none, or the pattern uses syntax that could change what its text means, such as
// a flag. REQUIRES: RE2 accepts the pattern.
std::string LongestRequiredText(std::string_view pattern);

}  // namespace skipstone::expr
