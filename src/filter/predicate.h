// Makes the leaves for SQL's predicates. REQUIRES throughout: the binder has accepted the types.
#pragma once

#include <variant>

#include "base/error.h"
#include "filter/node.h"
#include "types/literal.h"

namespace skipstone::filter {

// What an operator applies to: a constant, a column or a condition.
using Operand = std::variant<types::Literal, BoundColumn, Node>;

constexpr Relation kIsEqual = {.equal = true};
constexpr Relation kIsNotEqual = {.less = true, .greater = true};
constexpr Relation kIsLess = {.less = true};
constexpr Relation kIsAtMost = {.less = true, .equal = true};
constexpr Relation kIsGreater = {.greater = true};
constexpr Relation kIsAtLeast = {.equal = true, .greater = true};
constexpr Relation kIsNotDistinct = {.equal = true, .null_is_value = true};
constexpr Relation kIsDistinct = {.less = true, .greater = true, .null_is_value = true};

// REQUIRES: the operand is a boolean or null.
Result<Node> TestTruth(Operand operand);

// REQUIRES: a condition is not compared with a column other than a boolean one.
Result<Node> TestRelation(Operand left, Relation relation, Operand right);
// The same where NaN is neither below, equal to nor above anything.
// REQUIRES: a float is compared only with a literal.
Result<Node> TestIeeeRelation(Operand left, Relation relation, Operand right);

Node TestLike(const BoundColumn& column, expr::LikePattern pattern);

// `column IN (items)`, where a null item makes a miss null. If `ieee`, NaN is never found.
Result<Node> TestIn(const BoundColumn& column, const arrow::ArrayData& items, bool ieee);

}  // namespace skipstone::filter
