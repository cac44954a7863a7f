// Cuts filter text into tokens, and points at places in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace skipstone::filter {

struct SqlToken {
  enum class Kind : uint8_t {
    kEnd,
    kWord,  // A keyword or a name without quotes.
    kQuotedName,
    kString,
    kNumber,  // Starts like one; whether it is one is not checked.
    kParam,
    kSymbol,
    kUnclosed,  // A quote or comment that runs to the end of the text.
  };

  // Whether this is the keyword or symbol `spelling`, in any case.
  bool Is(std::string_view spelling) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  // The text without its quotes or dollar sign.
  std::string Value() const;
  size_t end() const { return position + text.size(); }

  Kind kind = Kind::kEnd;
  size_t position = 0;
  std::string_view text;
};

// The first token at or after `position`, past white space and comments.
SqlToken ReadSqlToken(std::string_view text, size_t position);

// Past the letters, digits, underscores and non-ASCII characters that start at `position`.
size_t WordEnd(std::string_view text, size_t position);

// The end of a message: the place in `text`, which is a `noun`, and a caret under an excerpt.
std::string PointAt(std::string_view text, size_t position, std::string_view noun);
// An ErrorKind::kFilter with `message` and that end.
Status ErrorInSql(std::string_view text, size_t position, std::string_view message);

}  // namespace skipstone::filter
