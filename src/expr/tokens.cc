#include "expr/tokens.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "expr/functions/characters.h"

namespace skipstone::expr {
namespace {

bool IsLastToken(const Token& token) {
  return token.kind == Token::Kind::kEnd || token.kind == Token::Kind::kInvalid;
}

}  // namespace

bool Token::Is(std::string_view spelling) const {
  return text.size() == spelling.size() && (kind == Kind::kWord || kind == Kind::kSymbol) &&
         SameIgnoringCase(text, spelling);
}

bool Token::IsAnyOf(std::initializer_list<std::string_view> spellings) const {
  return std::ranges::any_of(spellings, [&](std::string_view spelling) { return Is(spelling); });
}

size_t WordEnd(std::string_view text, size_t position) {
  const auto is_word_character = [](char c) {
    return IsAsciiLetter(c) || IsAsciiDigit(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
  };
  // A no-break space, which comes with text that is copied from a page, is a blank.
  while (position < text.size() && is_word_character(text[position]) &&
         !text.substr(position).starts_with("\u00A0")) {
    ++position;
  }
  return position;
}

Status ErrorAt(const SourceText& source, size_t position, std::string_view message) {
  constexpr size_t kContextBytes = 48;
  const std::string_view text = source.text;
  position = std::min(position, text.size());
  size_t begin = position > kContextBytes ? position - kContextBytes : 0;
  while (begin < position && IsUtf8Continuation(text[begin])) ++begin;
  size_t end = std::min(text.size(), position + kContextBytes);
  while (end > position && end < text.size() && IsUtf8Continuation(text[end])) --end;
  const std::string before =
      (begin > 0 ? "..." : "") + PrintableLine(text.substr(begin, position - begin));
  return Error(source.kind, message, " (at position ",
               CountCharacters(text.substr(0, position)) + 1, " of the ", source.noun, ")\n  ",
               before, PrintableLine(text.substr(position, end - position)),
               end < text.size() ? "..." : "", "\n  ", std::string(CountCharacters(before), ' '),
               '^');
}

Status ErrorAt(const Expr& expr, std::string_view message) {
  if (!expr.source()) return Error(ErrorKind::kFilter, message);
  return ErrorAt(*expr.source(), expr.position(), message);
}

TokenCursor::TokenCursor(SourceText source, Lexer lexer)
    : source_(std::make_shared<const SourceText>(std::move(source))), lexer_(lexer) {}

const Token& TokenCursor::Peek(size_t ahead) const {
  while (ahead_.size() <= ahead) {
    if (!ahead_.empty() && IsLastToken(ahead_.back())) return ahead_.back();
    ahead_.push_back(lexer_(source_->text, ahead_.empty() ? place_ : ahead_.back().end()));
  }
  return ahead_[ahead];
}

Token TokenCursor::Next() {
  if (IsLastToken(Peek())) return Peek();
  Token token = std::move(ahead_.front());
  ahead_.pop_front();
  place_ = token.end();
  return token;
}

bool TokenCursor::Accept(std::string_view spelling) {
  if (!Peek().Is(spelling)) return false;
  Next();
  return true;
}

Status TokenCursor::Expect(std::string_view spelling) {
  return Accept(spelling) ? Status() : Unexpected(QuoteExcerpt(spelling, '"'));
}

Result<std::string> TokenCursor::Name(std::string_view what) {
  if (!Peek().is_name()) return Unexpected(what);
  return Next().value;
}

std::string_view TokenCursor::TextFrom(size_t position) const {
  return std::string_view(source_->text).substr(position, std::max(place_, position) - position);
}

Status TokenCursor::Fail(size_t position, std::string_view message) const {
  return ErrorAt(*source_, position, message);
}

Status TokenCursor::Unexpected(std::string_view wanted) const {
  const Token& token = Peek();
  if (token.kind == Token::Kind::kInvalid) return Fail(token.position, token.value);
  if (token.kind == Token::Kind::kEnd) {
    return Fail(token.position, Concat("expected ", wanted, ", but the ", source_->noun, " ends"));
  }
  return Fail(token.position,
              Concat("expected ", wanted, ", found ", QuoteExcerpt(token.text, '"')));
}

}  // namespace skipstone::expr
