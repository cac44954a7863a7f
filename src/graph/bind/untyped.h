// Parameters that were given as text, and take the type of what they meet.
#pragma once

#include "graph/bind/bound_query.h"

namespace skipstone::graph {

// `value` itself, unless it is such a parameter and `other` is a number, a boolean or a time.
// Errors are those of Refuse().
Result<Value> TypedLike(const Value& value, const CypherType& other);

}  // namespace skipstone::graph
