// The literals of SQL text, alone and in the lists of IN.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "expr/tokens.h"
#include "skipstone/expr.h"

namespace skipstone::expr {

// Of DuckDB's type: the narrowest of INTEGER, BIGINT and DECIMAL that holds it, or a DOUBLE if it
// has an exponent or is too long. `text` has no sign.
Result<Expr> NumberLiteral(std::string_view text, bool negative);

// Gathers the items of an IN. Literals of one type become one list, as do casts of such literals
// to one type, so that a long list never exists as a tree.
class ItemPacker {
 public:
  explicit ItemPacker(std::shared_ptr<const SourceText> source);
  ~ItemPacker();

  // Takes a string or a plain integer without making a tree of it. False for any other token.
  Result<bool> AddToken(const Token& token);
  Status Add(Expr item);
  // Each list is placed where its first item stood.
  Status AppendTo(std::vector<Expr>& items) &&;

 private:
  struct Pack {
    std::unique_ptr<arrow::ArrayBuilder> values;
    std::shared_ptr<arrow::DataType> cast;  // Optional.
    size_t position = 0;
  };

  Result<arrow::ArrayBuilder*> BuilderFor(const std::shared_ptr<arrow::DataType>& type,
                                          const std::shared_ptr<arrow::DataType>& cast,
                                          size_t position);

  std::shared_ptr<const SourceText> source_;
  std::map<std::string, Pack> packs_;
  std::vector<Expr> others_;
};

}  // namespace skipstone::expr
