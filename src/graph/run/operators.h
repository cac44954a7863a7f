// Cypher's operators on columns of values, with its rules for null, NaN and mixed types.
#pragma once

#include "graph/cypher/syntax.h"
#include "graph/run/values.h"

namespace skipstone::graph {

// Booleans are 0 or 1. The columns that one call is given have equal length.
struct TypedValues {
  const Values& values;
  const CypherType& type;
};

Values CompareValues(Operator op, TypedValues a, TypedValues b);
// Null unless both are strings.
Values TestStrings(Operator op, TypedValues a, TypedValues b);
// AND, OR or XOR, with the result in `a`.
void Combine(Operator op, Values& a, const Values& b);
// REQUIRES: both have the type, which is a number, or for kAdd a string.
Result<Values> Calculate(Operator op, const Values& a, const Values& b, const CypherType& type,
                         TextArena& arena);
// To a float, or to a finer unit or scale.
Result<Values> ConvertValues(Values values, const CypherType& from, const CypherType& to);

// The values of type `to` that equal these. Those that none equals, such as null and NaN, are left
// out. REQUIRES: AreOrdered(from, to)
Values Restate(const Values& values, const CypherType& from, const CypherType& to);

Status IntegerOverflow();

}  // namespace skipstone::graph
