// Cuts Cypher text into tokens, and points at places in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace skipstone::graph {

struct CypherToken {
  enum class Kind : uint8_t { kEnd, kWord, kQuotedName, kString, kNumber, kParameter, kSymbol };

  // Whether this is the keyword or symbol `spelling`, in any case.
  bool Is(std::string_view spelling) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }

  Kind kind = Kind::kEnd;
  size_t position = 0;
  size_t end = 0;
  std::string value;  // Without quotes, escapes or dollar sign.
};

// An ErrorKind::kQuery with `message`, the place, and a caret under an excerpt of `text`.
Status ErrorInCypher(std::string_view text, size_t position, std::string_view message);

class CypherTokens {
 public:
  // REQUIRES: `text` outlives the result.
  static Result<CypherTokens> Read(std::string_view text);

  // The last token is a kEnd, and reading never moves past it.
  const CypherToken& Peek(size_t ahead = 0) const;
  const CypherToken& Next();
  bool Accept(std::string_view spelling);
  Status Expect(std::string_view spelling);
  Result<std::string> Name(std::string_view what);

  // From `position` to the end of the last token read.
  std::string_view TextFrom(size_t position) const;

  Status Fail(size_t position, std::string_view message) const;
  // These two point at the next token.
  Status Unexpected(std::string_view wanted) const;
  Status Unsupported(std::string_view feature) const;

 private:
  std::string_view text_;
  std::vector<CypherToken> tokens_;
  size_t next_ = 0;
};

}  // namespace skipstone::graph
