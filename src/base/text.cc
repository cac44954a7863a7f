#include "base/text.h"

#include <arrow/util/utf8.h>

namespace skipstone {

std::string PrintableLine(std::string_view text) {
  arrow::util::InitializeUTF8();
  std::string line;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = NextCharacter(text, begin);
    const std::string_view character = text.substr(begin, end - begin);
    const bool control = character < " " || (character >= "\x7F" && character < "\xC2\xA0");
    if (IsAsciiSpace(character[0])) {
      line += ' ';
    } else if (control || !arrow::util::ValidateUTF8(character)) {
      line += '?';
    } else {
      line += character;
    }
  }
  return line;
}

std::string QuoteExcerpt(std::string_view text, char quote) {
  constexpr size_t kMaxBytes = 80;
  const size_t end = text.size() > kMaxBytes ? NextCharacter(text, kMaxBytes - 1) : text.size();
  return quote + PrintableLine(text.substr(0, end)) + (end < text.size() ? "..." : "") + quote;
}

}  // namespace skipstone
