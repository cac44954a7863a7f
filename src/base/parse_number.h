// Numbers as plain digits, with nothing around them.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace skipstone {

// Nothing unless all of `text` is a number that fits. An integer may be given a `base`.
template <typename Number, typename... Base>
std::optional<Number> ParseNumber(std::string_view text, Base... base) {
  Number value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base...);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace skipstone
