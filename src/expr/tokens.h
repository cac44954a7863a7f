// The cursor over tokens that the parsers of SQL and Cypher share. Each brings its own lexer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "skipstone/expr.h"

namespace skipstone::expr {

struct Token {
  enum class Kind : uint8_t {
    kEnd,
    kWord,  // A keyword or a name without quotes.
    kQuotedName,
    kString,
    kNumber,  // Starts like one; whether it is one is not checked.
    kParameter,
    kSymbol,
    kInvalid,  // Such as a quote that is never closed. Its value says what is wrong.
  };

  // Whether this is the keyword or symbol `spelling`, in any case.
  bool Is(std::string_view spelling) const;
  bool IsAnyOf(std::initializer_list<std::string_view> spellings) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  size_t end() const { return position + text.size(); }

  Kind kind = Kind::kEnd;
  size_t position = 0;
  std::string_view text;  // As it is written.
  std::string value;      // Without quotes, escapes or dollar sign.
};

// Gives the first token at or after `position`, past white space and comments.
using Lexer = Token (*)(std::string_view text, size_t position);

// Past the letters, digits, underscores and non-ASCII characters that start at `position`.
size_t WordEnd(std::string_view text, size_t position);

// An error of the source's kind, with `message`, the place, and a caret under an excerpt.
Status ErrorAt(const SourceText& source, size_t position, std::string_view message);
// The same where `expr` was written. Without a source it is an ErrorKind::kFilter with no place.
Status ErrorAt(const Expr& expr, std::string_view message);

// Reads tokens only as they are asked for, so that a long text never exists as a list of them.
class TokenCursor {
 public:
  TokenCursor(SourceText source, Lexer lexer);

  // The reference holds until that token is passed. The last token is a kEnd or a kInvalid, and
  // reading never moves past it.
  const Token& Peek(size_t ahead = 0) const;
  Token Next();
  bool Accept(std::string_view spelling);
  Status Expect(std::string_view spelling);
  Result<std::string> Name(std::string_view what);

  // From `position` to the end of the last token read.
  std::string_view TextFrom(size_t position) const;

  const std::shared_ptr<const SourceText>& source() const { return source_; }
  Status Fail(size_t position, std::string_view message) const;
  // Points at the next token.
  Status Unexpected(std::string_view wanted) const;

 private:
  std::shared_ptr<const SourceText> source_;
  Lexer lexer_;
  mutable std::deque<Token> ahead_;
  size_t place_ = 0;
};

}  // namespace skipstone::expr
