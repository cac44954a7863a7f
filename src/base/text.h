// Small facts about characters and text, which do not depend on the locale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace skipstone {

constexpr bool IsAsciiDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsAsciiSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char AsciiLower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}
constexpr bool IsAsciiLetter(char c) { return AsciiLower(c) >= 'a' && AsciiLower(c) <= 'z'; }
constexpr bool IsUtf8Continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

inline bool SameIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, AsciiLower, AsciiLower);
}

// Where the character after the one at `position` starts. REQUIRES: position < text.size().
constexpr size_t NextCharacter(std::string_view text, size_t position) {
  ++position;
  while (position < text.size() && IsUtf8Continuation(text[position])) ++position;
  return position;
}

constexpr std::string_view TrimSpaces(std::string_view text) {
  while (!text.empty() && IsAsciiSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsAsciiSpace(text.back())) text.remove_suffix(1);
  return text;
}

// `text` as one line of valid UTF-8: white space becomes a space, and other control characters and
// stray bytes become question marks.
std::string PrintableLine(std::string_view text);

// A printable `text` between two `quote`s, shortened if it is long.
std::string QuoteExcerpt(std::string_view text, char quote);

}  // namespace skipstone
