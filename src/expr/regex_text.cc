#include "expr/regex_text.h"

#include <cctype>

#include "base/text.h"

namespace skipstone::expr {
namespace {

bool IsOneOf(char character, std::string_view characters) {
  return characters.find(character) != std::string_view::npos;
}

// Just after the class that starts at `at`, or npos if it may hold a named class.
size_t EndOfClass(std::string_view pattern, size_t at) {
  at += pattern.substr(at).starts_with("[^") ? 2 : 1;
  for (const size_t first = at; at < pattern.size() && pattern[at] != '['; ++at) {
    if (pattern[at] == ']' && at > first) return at + 1;
    if (pattern[at] == '\\') ++at;
  }
  return std::string_view::npos;
}

}  // namespace

// Only characters outside all groups count, and not one that a quantifier follows.
std::string LongestRequiredText(std::string_view pattern) {
  std::string longest;
  std::string run;
  int depth = 0;
  for (size_t at = 0, end = 0; at < pattern.size(); at = end) {
    const char first = pattern[at];
    end = NextCharacter(pattern, at);
    std::string_view text = IsOneOf(first, "\\[](){}|?*+.^$") ? "" : pattern.substr(at, end - at);
    if (first == '\\') {
      const auto escaped = static_cast<unsigned char>(end < pattern.size() ? pattern[end] : 0);
      if (escaped < 0x80 && std::ispunct(escaped)) {
        text = pattern.substr(end, 1);
      } else if (!IsOneOf(static_cast<char>(escaped), "AbBdDnrsStwWz")) {
        return {};
      }
      ++end;
    } else if (first == '[') {
      end = EndOfClass(pattern, at);
    } else if (first == '{') {
      end = pattern.find_first_not_of("0123456789,", end);
    }
    depth += (first == '(') - (first == ')');
    const bool sets_flags =
        pattern.substr(at).starts_with("(?") && !pattern.substr(at).starts_with("(?:");
    if (end == std::string_view::npos || sets_flags || (first == '|' && depth == 0)) return {};

    if (text.empty() || depth > 0 || (end < pattern.size() && IsOneOf(pattern[end], "?*+{"))) {
      run.clear();
    } else if (run.append(text).size() > longest.size()) {
      longest.assign(run);
    }
  }
  return longest;
}

}  // namespace skipstone::expr
