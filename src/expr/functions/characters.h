// UTF-8 text, counted in characters.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace skipstone::expr {

inline int64_t CountCharacters(std::string_view text) {
  return std::ssize(text) -
         std::ranges::count_if(text, [](char c) { return IsUtf8Continuation(c); });
}

// How many bytes the first `count` characters take.
inline size_t BytesOfCharacters(std::string_view text, int64_t count) {
  size_t size = 0;
  for (; count > 0 && size < text.size(); --count) size = NextCharacter(text, size);
  return size;
}

// Those of the characters [begin, end) that there are.
inline std::string_view CharactersBetween(std::string_view text, int64_t begin, int64_t end) {
  text = text.substr(0, BytesOfCharacters(text, end));
  return text.substr(BytesOfCharacters(text, begin));
}

// REQUIRES: `text` is not empty.
inline std::string_view LastCharacter(std::string_view text) {
  size_t start = text.size() - 1;
  while (start > 0 && IsUtf8Continuation(text[start])) --start;
  return text.substr(start);
}

}  // namespace skipstone::expr
