#include "graph/cypher/cypher_tokens.h"

#include <arrow/util/utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "expr/sql/lexer.h"

namespace skipstone::graph {
namespace {

using TokenKind = CypherToken::Kind;

constexpr size_t kMaxQueryBytes = 16 << 20;
constexpr size_t kNotFound = std::string_view::npos;

void AppendUtf8(uint32_t code, std::string& out) {
  constexpr std::array<uint32_t, 4> kLeads = {0, 0xC0, 0xE0, 0xF0};
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  out += static_cast<char>(kLeads[more] | (code >> (6 * more)));
  while (more-- > 0) out += static_cast<char>(0x80 | ((code >> (6 * more)) & 0x3F));
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Result<CypherToken> Next() {
    ARROW_RETURN_NOT_OK(SkipBlanks());
    CypherToken token{.position = at_};
    if (at_ < text_.size()) ARROW_RETURN_NOT_OK(ReadToken(token));
    token.end = at_;
    return token;
  }

 private:
  char At(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }

  Status SkipBlanks() {
    for (;;) {
      const std::string_view rest = text_.substr(at_);
      if (IsAsciiSpace(At(at_))) {
        ++at_;
      } else if (rest.starts_with("//")) {
        at_ += std::min(rest.find_first_of("\r\n"), rest.size());
      } else if (rest.starts_with("/*")) {
        const size_t close = rest.find("*/", 2);
        if (close == kNotFound) return ErrorInCypher(text_, at_, "this comment is not closed");
        at_ += close + 2;
      } else {
        return Status::OK();
      }
    }
  }

  Status ReadToken(CypherToken& token) {
    const char first = text_[at_];
    if (first == '\'' || first == '"' || first == '`') return ReadQuoted(token);
    size_t begin = at_;
    if (IsAsciiDigit(first) || (first == '.' && IsAsciiDigit(At(at_ + 1)))) {
      token.kind = TokenKind::kNumber;
      at_ = expr::WordEnd(text_, at_);
      if (At(at_) == '.' && IsAsciiDigit(At(at_ + 1))) at_ = expr::WordEnd(text_, at_ + 1);
      const bool sign_follows = At(at_) == '+' || At(at_) == '-';
      if (AsciiLower(text_[at_ - 1]) == 'e' && sign_follows) at_ = expr::WordEnd(text_, at_ + 1);
    } else if (first == '$' && expr::WordEnd(text_, at_ + 1) > at_ + 1) {
      token.kind = TokenKind::kParameter;
      at_ = expr::WordEnd(text_, ++begin);
    } else if (expr::WordEnd(text_, at_) > at_) {
      token.kind = TokenKind::kWord;
      at_ = expr::WordEnd(text_, at_);
    } else {
      constexpr std::array<std::string_view, 6> kPairs = {"<>", "<=", ">=", "..", "=~", "!="};
      token.kind = TokenKind::kSymbol;
      at_ += std::ranges::count(kPairs, text_.substr(at_, 2)) > 0 ? 2 : 1;
    }
    token.value = text_.substr(begin, at_ - begin);
    return Status::OK();
  }

  Status ReadQuoted(CypherToken& token) {
    const char quote = text_[at_++];
    token.kind = quote == '`' ? TokenKind::kQuotedName : TokenKind::kString;
    while (at_ < text_.size()) {
      const char c = text_[at_++];
      if (c == '\\' && token.kind == TokenKind::kString) {
        ARROW_RETURN_NOT_OK(ReadEscape(token.value));
      } else if (c != quote) {
        token.value += c;
      } else if (token.kind == TokenKind::kQuotedName && At(at_) == quote) {
        token.value += text_[at_++];
      } else if (token.kind == TokenKind::kQuotedName && token.value.empty()) {
        return ErrorInCypher(text_, token.position, "a name cannot be empty");
      } else {
        return Status::OK();
      }
    }
    return ErrorInCypher(text_, token.position, "this quote is not closed");
  }

  Status ReadEscape(std::string& out) {
    constexpr std::string_view kLetters = "\\'\"bfnrt";
    constexpr std::string_view kMeanings = "\\'\"\b\f\n\r\t";
    const size_t backslash = at_ - 1;
    const char letter = At(at_);
    if (const size_t found = kLetters.find(letter); found != kNotFound) {
      out += kMeanings[found];
      ++at_;
      return Status::OK();
    }
    if (AsciiLower(letter) != 'u') return ErrorInCypher(text_, backslash, "unknown escape");
    const size_t length = letter == 'u' ? 4 : 8;
    const std::string_view digits = text_.substr(at_ + 1, length);
    uint32_t code = 0;
    const char* const end = std::from_chars(digits.begin(), digits.end(), code, 16).ptr;
    if (digits.size() != length || end != digits.end() || code > 0x10FFFF ||
        (code >= 0xD800 && code <= 0xDFFF)) {
      return ErrorInCypher(text_, backslash, "this escape names no character");
    }
    AppendUtf8(code, out);
    at_ += 1 + length;
    return Status::OK();
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

bool CypherToken::Is(std::string_view spelling) const {
  return (kind == TokenKind::kWord || kind == TokenKind::kSymbol) &&
         SameIgnoringCase(value, spelling);
}

Status ErrorInCypher(std::string_view text, size_t position, std::string_view message) {
  return expr::ErrorAt({std::string(text), "query", ErrorKind::kQuery}, position, message);
}

Result<CypherTokens> CypherTokens::Read(std::string_view text) {
  if (text.size() > kMaxQueryBytes) {
    return Error(ErrorKind::kQuery, "the query has ", text.size(), " bytes, and the most is ",
                 kMaxQueryBytes, "; pass long lists as parameters");
  }
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) return Error(ErrorKind::kQuery, "the query is not UTF-8");
  CypherTokens tokens;
  tokens.text_ = text;
  Lexer lexer(text);
  do {
    ARROW_ASSIGN_OR_RAISE(tokens.tokens_.emplace_back(), lexer.Next());
  } while (tokens.tokens_.back().kind != TokenKind::kEnd);
  return tokens;
}

const CypherToken& CypherTokens::Peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const CypherToken& CypherTokens::Next() {
  const CypherToken& token = Peek();
  if (token.kind != TokenKind::kEnd) ++next_;
  return token;
}

bool CypherTokens::Accept(std::string_view spelling) {
  if (!Peek().Is(spelling)) return false;
  ++next_;
  return true;
}

Status CypherTokens::Expect(std::string_view spelling) {
  return Accept(spelling) ? Status::OK() : Unexpected(QuoteExcerpt(spelling, '"'));
}

Result<std::string> CypherTokens::Name(std::string_view what) {
  if (!Peek().is_name()) return Unexpected(what);
  return Next().value;
}

std::string_view CypherTokens::TextFrom(size_t position) const {
  return text_.substr(position, tokens_[next_ - 1].end - position);
}

Status CypherTokens::Fail(size_t position, std::string_view message) const {
  return ErrorInCypher(text_, position, message);
}

Status CypherTokens::Unexpected(std::string_view wanted) const {
  const CypherToken& token = Peek();
  const std::string found =
      token.kind == TokenKind::kEnd
          ? "the end"
          : QuoteExcerpt(text_.substr(token.position, token.end - token.position), '"');
  return Fail(token.position, Concat("expected ", wanted, ", but found ", found));
}

Status CypherTokens::Unsupported(std::string_view feature) const {
  return Fail(Peek().position, Concat(feature, " is not supported"));
}

}  // namespace skipstone::graph
