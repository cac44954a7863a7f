#include "filter/sql_lexer.h"

#include <algorithm>

#include "base/text.h"

namespace skipstone::filter {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

bool IsWordCharacter(char c) {
  return IsAsciiLetter(c) || IsAsciiDigit(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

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

size_t CountCharacters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, IsUtf8Continuation);
}

}  // namespace

bool SqlToken::Is(std::string_view spelling) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && SameIgnoringCase(text, spelling);
}

std::string SqlToken::Value() const {
  if (kind == Kind::kParam) return std::string(text.substr(1));
  if (kind != Kind::kString && kind != Kind::kQuotedName) return std::string(text);
  std::string value;
  value.reserve(text.size() - 2);
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    value += text[i];
    if (text[i] == text[0]) ++i;
  }
  return value;
}

SqlToken ReadSqlToken(std::string_view text, size_t position) {
  using enum SqlToken::Kind;
  position = SkipBlanks(text, position);
  const std::string_view rest = text.substr(position);
  const auto token = [&](SqlToken::Kind kind, size_t size) {
    return SqlToken{size == kNotFound ? kUnclosed : kind, position, rest.substr(0, size)};
  };
  if (rest.empty()) return token(kEnd, 0);
  const char first = rest[0];
  const char second = rest.size() > 1 ? rest[1] : '\0';
  if (IsAsciiDigit(first) || (first == '.' && IsAsciiDigit(second))) {
    return token(kNumber, NumberEnd(rest));
  }
  if (IsWordCharacter(first)) return token(kWord, WordEnd(rest, 0));
  if (first == '\'') return token(kString, QuoteEnd(rest));
  if (first == '"') return token(kQuotedName, QuoteEnd(rest));
  if (first == '$' && IsWordCharacter(second)) return token(kParam, WordEnd(rest, 1));
  if (rest.starts_with("/*")) return token(kUnclosed, kNotFound);
  for (const std::string_view pair : {"<=", ">=", "<>", "!=", "==", "::", "||", "&&"}) {
    if (first == pair[0] && second == pair[1]) return token(kSymbol, 2);
  }
  return token(kSymbol, 1);
}

size_t WordEnd(std::string_view text, size_t position) {
  while (position < text.size() && IsWordCharacter(text[position])) ++position;
  return position;
}

std::string PointAt(std::string_view text, size_t position, std::string_view noun) {
  constexpr size_t kContextBytes = 48;
  size_t begin = position > kContextBytes ? position - kContextBytes : 0;
  while (begin < position && IsUtf8Continuation(text[begin])) ++begin;
  size_t end = std::min(text.size(), position + kContextBytes);
  while (end > position && end < text.size() && IsUtf8Continuation(text[end])) --end;
  const std::string before =
      (begin > 0 ? "..." : "") + PrintableLine(text.substr(begin, position - begin));
  return Concat(" (at position ", CountCharacters(text.substr(0, position)) + 1, " of the ", noun,
                ")\n  ", before, PrintableLine(text.substr(position, end - position)),
                end < text.size() ? "..." : "", "\n  ", std::string(CountCharacters(before), ' '),
                '^');
}

Status ErrorInSql(std::string_view text, size_t position, std::string_view message) {
  return Error(ErrorKind::kFilter, message, PointAt(text, position, "filter"));
}

}  // namespace skipstone::filter
