// Turns SQL's predicates into nodes. Errors name the cause; the parser adds the position.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "filter/bound_filter.h"
#include "filter/node.h"
#include "types/literal.h"

namespace skipstone::filter {

struct ColumnOperand {
  BoundColumn column;
  const ColumnPath* path = nullptr;  // For messages.
};

// What an operator applies to: a constant, a column or a condition.
using Operand = std::variant<types::Literal, ColumnOperand, Node>;

constexpr Relation kIsEqual = {.equal = true};
constexpr Relation kIsNotEqual = {.less = true, .greater = true};
constexpr Relation kIsLess = {.less = true};
constexpr Relation kIsAtMost = {.less = true, .equal = true};
constexpr Relation kIsGreater = {.greater = true};
constexpr Relation kIsAtLeast = {.equal = true, .greater = true};
constexpr Relation kIsNotDistinct = {.equal = true, .null_is_value = true};

// The operand where a condition is wanted. A number is true unless it is zero.
Result<Node> BindCondition(Operand operand);

Result<Node> BindComparison(Operand left, Relation relation, Operand right);
Result<Node> BindBetween(Operand subject, Operand low, Operand high);
Result<Node> BindLike(const Operand& subject, const Operand& pattern, const Operand& escape);
// REQUIRES: the column is of Domain::kBytes.
Node BindPrefix(const BoundColumn& column, std::string prefix);

// Binds `subject IN (...)` one item at a time, keeping only a key for each.
class InList {
 public:
  // If `nulls_count`, a null item makes a miss null, as in SQL's parentheses. Otherwise null items
  // are ignored, as in DuckDB's list values. A null subject always gives null.
  static Result<InList> Make(Operand subject, bool nulls_count);

  Status Add(Operand item);
  Status AddAll(const arrow::ArrayData& items);
  // A ValueTest if the subject is a column and all items were literals.
  Result<Node> Finish() &&;

 private:
  InList(Operand subject, bool nulls_count);

  Operand subject_;
  bool nulls_count_;
  std::vector<types::Int128> keys_;
  std::vector<std::string> byte_keys_;
  // One DOUBLE in the list stops the other numbers from being rounded to a FLOAT column's type.
  std::vector<types::Int128> unrounded_keys_;
  bool has_double_ = false;
  bool has_null_ = false;
  std::vector<Node> others_;  // Comparisons that are not of the column with a literal.
};

}  // namespace skipstone::filter
