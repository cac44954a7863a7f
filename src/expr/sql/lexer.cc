#include "expr/sql/lexer.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace skipstone::expr {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

size_t NumberEnd(std::string_view text) {
  size_t end = WordEnd(text, 0);
  if (text.substr(end).starts_with('.')) end = WordEnd(text, end + 1);
  const bool signed_exponent = AsciiLower(text[end - 1]) == 'e' && end < text.size() &&
                               (text[end] == '+' || text[end] == '-');
  return signed_exponent ? WordEnd(text, end + 1) : end;
}

// Past the quote that closes the one at the start. A doubled quote stands for itself.
size_t QuoteEnd(std::string_view text) {
  for (size_t at = text.find(text[0], 1); at != kNotFound; at = text.find(text[0], at + 2)) {
    if (at + 1 == text.size() || text[at + 1] != text[0]) return at + 1;
  }
  return kNotFound;
}

size_t SkipBlanks(std::string_view text, size_t position) {
  while (position < text.size()) {
    const std::string_view rest = text.substr(position);
    if (IsAsciiSpace(rest[0])) {
      ++position;
    } else if (rest.starts_with("\u00A0")) {
      position += 2;
    } else if (rest.starts_with("--")) {
      position += std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (const size_t close = rest.starts_with("/*") ? rest.find("*/", 2) : kNotFound;
               close != kNotFound) {
      position += close + 2;
    } else {
      break;
    }
  }
  return position;
}

std::string Unquoted(std::string_view quoted) {
  std::string value;
  value.reserve(quoted.size() - 2);
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    value += quoted[i];
    if (quoted[i] == quoted[0]) ++i;
  }
  return value;
}

}  // namespace

Token ReadSqlToken(std::string_view text, size_t position) {
  using enum Token::Kind;
  position = SkipBlanks(text, position);
  const std::string_view rest = text.substr(position);
  const auto plain = [&](Token::Kind kind, size_t size) {
    return Token{kind, position, rest.substr(0, size), std::string(rest.substr(0, size))};
  };
  if (rest.empty()) return plain(kEnd, 0);
  const char first = rest[0];
  const char second = rest.size() > 1 ? rest[1] : '\0';
  if (IsAsciiDigit(first) || (first == '.' && IsAsciiDigit(second))) {
    return plain(kNumber, NumberEnd(rest));
  }
  if (const size_t size = WordEnd(rest, 0); size > 0) return plain(kWord, size);
  if (first == '\'' || first == '"') {
    const size_t size = QuoteEnd(rest);
    if (size == kNotFound) return {kInvalid, position, rest, "this quote is never closed"};
    const std::string_view quoted = rest.substr(0, size);
    return {first == '"' ? kQuotedName : kString, position, quoted, Unquoted(quoted)};
  }
  if (const size_t size = first == '$' ? WordEnd(rest, 1) : 0; size > 1) {
    return {kParameter, position, rest.substr(0, size), std::string(rest.substr(1, size - 1))};
  }
  if (rest.starts_with("/*")) return {kInvalid, position, rest, "this comment is never closed"};
  for (const std::string_view symbol : {"->>", "<=>", "<->", "->", "<=", ">=", "<>", "!=", "!~",
                                        "==", "::", "||", "&&", "//", "**", "<<", ">>", "^@"}) {
    if (first == symbol[0] && rest.starts_with(symbol)) return plain(kSymbol, symbol.size());
  }
  return plain(kSymbol, 1);
}

}  // namespace skipstone::expr
