// Tells JSON from other text, with SQLite's parser.
#pragma once

#include <memory>
#include <string_view>

#include "base/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace skipstone::sql {

// For one thread at a time.
class JsonCheck {
 public:
  static Result<JsonCheck> Make();

  // Whether `text` is one value by RFC 8259, nested no deeper than SQLite allows.
  Result<bool> IsJson(std::string_view text);

 private:
  std::shared_ptr<sqlite3> database_;
  std::shared_ptr<sqlite3_stmt> statement_;
};

}  // namespace skipstone::sql
