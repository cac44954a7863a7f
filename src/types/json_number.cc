#include "types/json_number.h"

#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace skipstone::types {

// RapidJSON lays out the digits, but its own are not always the shortest or the nearest.
std::string JsonOfDouble(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  std::array<char, 40> text = {'-'};
  char* const digits = text.data() + 1;
  char* const end =
      std::to_chars(digits, &text.back(), std::fabs(value), std::chars_format::scientific).ptr;
  char* const mark = std::find(digits, end, 'e');
  const auto exponent = static_cast<int>(std::strtol(mark + 1, nullptr, 10));
  const auto length = static_cast<int>(std::remove(digits, mark, '.') - digits);
  constexpr int kAllDecimals = 324;
  return {std::signbit(value) ? text.data() : digits,
          rapidjson::internal::Prettify(digits, length, exponent + 1 - length, kAllDecimals)};
}

}  // namespace skipstone::types
