// Reports as JSON, to which a later version can add fields. docs/reference/c.md describes them.
#pragma once

#include <string>
#include <vector>

#include "skipstone/skipstone.h"

namespace skipstone::c {

std::string ToJson(const Context& context);
std::string ToJson(const Explanation& explanation);
std::string ToJson(const Stats& stats);
std::string ToJson(const std::vector<std::string>& names);
std::string ToJson(const WriteResult& result);

}  // namespace skipstone::c
