// What the binder needs to know of the functions that look inside JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skipstone::expr {

// Whether `name` is one of those of the operator `arrow`, which is -> or ->>.
bool IsJsonOperator(std::string_view name, std::string_view arrow);

// The keys of objects that a path goes through. None if it is malformed, or may enter an array.
std::vector<std::string> KeysOfJsonPath(std::string_view path);

}  // namespace skipstone::expr
