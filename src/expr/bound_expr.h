// An expression whose columns, types and kernels have been resolved.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "expr/function.h"
#include "types/arrays.h"
#include "types/literal.h"

namespace skipstone::expr {

// Immutable, so threads share it. Made only by the functions below.
struct BoundExpr {
  enum class Kind : uint8_t { kColumn, kConstant, kCall };

  bool is_column() const { return kind == Kind::kColumn; }
  bool is_constant() const { return kind == Kind::kConstant; }
  bool is_call() const { return kind == Kind::kCall; }
  bool is_call(std::string_view function) const { return is_call() && name == function; }

  Kind kind = Kind::kConstant;
  TypePtr type;  // Never a dictionary type.
  // It, or a part of it, can fail on some row.
  bool can_fail = false;
  int depth = 1;  // Of the tree, which is bounded so that walking it cannot exhaust the stack.

  int column = -1;  // Its place among the vectors that are given to Evaluate().

  ArrayPtr value;  // Of a constant: an array of one value.
  // An integer or a string as the user wrote it, which takes the type of what it meets if it can:
  // `tiny + 1` is as narrow as `tiny`, and in `coalesce(day, '2026-01-31')` the string is a date.
  bool adapts = false;

  std::string_view name;  // Of a call: the function's own name, even if an alias was written.
  BoundExprs args;
  Overload overload;
};

// A dictionary type counts as the type of its values.
BoundExprPtr MakeColumn(int column, const TypePtr& type);

// REQUIRES: `value` has one row, and is not of a dictionary type.
BoundExprPtr MakeConstant(ArrayPtr value, bool adapts = false);

// Chooses the overload, and casts the arguments as it asks. A call of constants is computed at
// once, unless it fails: then it fails only if a row reaches it. Errors are of ErrorKind::kFilter,
// and have no position. An unknown name is one, with the nearest known name.
Result<BoundExprPtr> MakeCall(std::string_view name, BoundExprs args);
// The same for a function that need not be in the table. REQUIRES: `name` outlives the result.
Result<BoundExprPtr> MakeCall(std::string_view name, BoundExprs args, Overload overload);

// SQL's CAST, or TRY_CAST if `or_null`: a call of "cast" or "try_cast" with one argument, or `arg`
// itself if it has that type. A constant that cannot be cast is an error at once.
Result<BoundExprPtr> MakeCast(BoundExprPtr arg, const TypePtr& type, bool or_null = false);

// The value of a constant. An interval is a duration, with 30 days for a month. A value without an
// order is of ValueKind::kOther.
types::Literal LiteralOf(const BoundExpr& constant);
// The same for any row of an array.
types::Literal LiteralAt(const arrow::ArrayData& values, int64_t row);

// Adds the columns that `expr` reads to `columns`, which stays ascending and free of repeats.
void CollectColumns(const BoundExpr& expr, std::vector<int>& columns);

// Whether the two are the same tree, so that one can stand for the other.
bool AreSame(const BoundExpr& a, const BoundExpr& b);

}  // namespace skipstone::expr
