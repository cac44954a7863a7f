#include "graph/cypher/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <utility>

#include "base/text.h"

namespace skipstone::graph {
namespace {

void AppendUtf8(uint32_t code, std::string& out) {
  constexpr std::array<uint32_t, 4> kLeads = {0, 0xC0, 0xE0, 0xF0};
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  out += static_cast<char>(kLeads[more] | (code >> (6 * more)));
  while (more-- > 0) out += static_cast<char>(0x80 | ((code >> (6 * more)) & 0x3F));
}

class TokenReader {
 public:
  TokenReader(std::string_view text, size_t position) : text_(text), at_(position) {}

  expr::Token Read() && {
    SkipBlanks();
    if (token_.kind == Kind::kInvalid) return std::move(token_);
    token_.position = at_;
    if (at_ < text_.size()) ReadToken();
    token_.text = text_.substr(token_.position, at_ - token_.position);
    return std::move(token_);
  }

 private:
  using Kind = expr::Token::Kind;
  static constexpr size_t kNotFound = std::string_view::npos;

  char At(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }
  void Fail(size_t position, std::string_view why) {
    token_ = {.kind = Kind::kInvalid, .position = position, .value = std::string(why)};
  }

  void SkipBlanks() {
    for (;;) {
      const std::string_view rest = text_.substr(at_);
      if (IsAsciiSpace(At(at_))) {
        ++at_;
      } else if (rest.starts_with("\u00A0")) {
        at_ += 2;
      } else if (rest.starts_with("//")) {
        at_ += std::min(rest.find_first_of("\r\n"), rest.size());
      } else if (rest.starts_with("/*")) {
        const size_t close = rest.find("*/", 2);
        if (close == kNotFound) return Fail(at_, "this comment is not closed");
        at_ += close + 2;
      } else {
        return;
      }
    }
  }

  void ReadToken() {
    const char first = text_[at_];
    if (first == '\'' || first == '"' || first == '`') return ReadQuoted();
    size_t begin = at_;
    if (IsAsciiDigit(first) || (first == '.' && IsAsciiDigit(At(at_ + 1)))) {
      token_.kind = Kind::kNumber;
      at_ = expr::WordEnd(text_, at_);
      if (At(at_) == '.' && IsAsciiDigit(At(at_ + 1))) at_ = expr::WordEnd(text_, at_ + 1);
      const bool sign_follows = (At(at_) == '+' || At(at_) == '-') && At(begin + 1) != 'x';
      if (AsciiLower(text_[at_ - 1]) == 'e' && sign_follows) at_ = expr::WordEnd(text_, at_ + 1);
    } else if (first == '$' && expr::WordEnd(text_, at_ + 1) > at_ + 1) {
      token_.kind = Kind::kParameter;
      at_ = expr::WordEnd(text_, ++begin);
    } else if (const size_t end = expr::WordEnd(text_, at_); end > at_) {
      token_.kind = Kind::kWord;
      at_ = end;
    } else {
      constexpr std::array<std::string_view, 6> kPairs = {"<>", "<=", ">=", "..", "=~", "!="};
      token_.kind = Kind::kSymbol;
      at_ += std::ranges::count(kPairs, text_.substr(at_, 2)) > 0 ? 2 : 1;
    }
    token_.value = text_.substr(begin, at_ - begin);
  }

  void ReadQuoted() {
    const char quote = text_[at_++];
    token_.kind = quote == '`' ? Kind::kQuotedName : Kind::kString;
    while (at_ < text_.size()) {
      const char c = text_[at_++];
      if (c == '\\' && token_.kind == Kind::kString) {
        ReadEscape();
        if (token_.kind == Kind::kInvalid) return;
      } else if (c != quote) {
        token_.value += c;
      } else if (token_.kind == Kind::kQuotedName && At(at_) == quote) {
        token_.value += text_[at_++];
      } else if (token_.kind == Kind::kQuotedName && token_.value.empty()) {
        return Fail(token_.position, "a name cannot be empty");
      } else {
        return;
      }
    }
    Fail(token_.position, "this quote is not closed");
  }

  void ReadEscape() {
    constexpr std::string_view kLetters = "\\'\"bfnrt";
    constexpr std::string_view kMeanings = "\\'\"\b\f\n\r\t";
    const size_t backslash = at_ - 1;
    const char letter = At(at_);
    if (const size_t found = kLetters.find(letter); found != kNotFound) {
      token_.value += kMeanings[found];
      ++at_;
      return;
    }
    if (AsciiLower(letter) != 'u') return Fail(backslash, "unknown escape");
    const size_t length = letter == 'u' ? 4 : 8;
    const std::string_view digits = text_.substr(at_ + 1, length);
    uint32_t code = 0;
    const char* const end = std::from_chars(digits.begin(), digits.end(), code, 16).ptr;
    if (digits.size() != length || end != digits.end() || code > 0x10FFFF ||
        (code >= 0xD800 && code <= 0xDFFF)) {
      return Fail(backslash, "this escape names no character");
    }
    AppendUtf8(code, token_.value);
    at_ += 1 + length;
  }

  std::string_view text_;
  size_t at_;
  expr::Token token_;
};

}  // namespace

expr::Token ReadCypherToken(std::string_view text, size_t position) {
  return TokenReader(text, position).Read();
}

}  // namespace skipstone::graph
