// The rules of SQL's expressions. operators.cc has those that join operands, and operands.cc the
// operands themselves.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "expr/tokens.h"
#include "skipstone/expr.h"
#include "types/arrays.h"

namespace skipstone::expr {

// How tightly an operator binds, from the loosest, as in DuckDB.
enum class Precedence : uint8_t {
  kOr,
  kAnd,
  kNot,
  kIs,
  kComparison,
  kMembership,  // IN, BETWEEN and LIKE.
  kOther,       // Such as || and ->>.
  kSum,
  kProduct,
  kPower,
  kSign,
};

class SqlGrammar {
 public:
  explicit SqlGrammar(TokenCursor& tokens) : tokens_(tokens) {}

  // Reads on while the operators bind at least as tightly as `least`.
  Result<Expr> Expression(Precedence least = Precedence::kOr);

  // As TokenCursor::Unexpected(), but it names the SQL that is not supported.
  Status Unexpected(std::string_view wanted) const;

 private:
  // Every recursion that the text can repeat without end passes through here.
  Result<Expr> Nested(Precedence least = Precedence::kOr);
  Expr Placed(Expr expr, size_t position) const;
  Result<Expr> CallAt(size_t position, std::string function, std::vector<Expr> args) const;

  Result<Expr> Prefixed();
  Result<Expr> Chain(Expr first, Precedence precedence);
  Result<Expr> Is(Expr subject);
  Result<Expr> Membership(Expr subject);
  Result<Expr> In(Expr subject);

  // An operand, with the casts, subscripts and fields that follow it.
  Result<Expr> Operand();
  Result<Expr> Primary();
  Result<Expr> Word();
  Result<Expr> ColumnName();
  Result<Expr> Subscript(Expr subject);
  Result<Expr> Case();
  Result<Expr> Interval();
  Result<Expr> CastOf(Expr value, bool or_null);
  Result<TypePtr> Type();
  // `args` holds the subject of `x.f()`, and is otherwise empty.
  Result<Expr> FunctionCall(std::vector<Expr> args);
  Status KeywordArguments(std::string& function, std::vector<Expr>& args);
  // Expressions with commas between them, and then `close`.
  Status Items(std::string_view close, std::vector<Expr>& items);

  TokenCursor& tokens_;
  int depth_ = 0;
};

}  // namespace skipstone::expr
