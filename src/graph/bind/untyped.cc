#include "graph/bind/untyped.h"

#include <arrow/type.h>

#include <utility>
#include <vector>

#include "base/text.h"
#include "graph/bind/value_builder.h"
#include "graph/values/arrays.h"
#include "types/cast.h"

namespace skipstone::graph {

Result<Value> TypedLike(const Value& value, const CypherType& other) {
  if (!value.type.is_untyped || !value.is_constant() ||
      !(other.is_number() || other.is_boolean() || other.is_temporal())) {
    return value;
  }
  // A number that the type cannot hold still compares with it.
  std::vector readings = {other.is_integer() ? arrow::int64() : other.arrow, other.arrow};
  if (other.is_number()) readings.push_back(arrow::float64());
  for (const TypePtr& type : readings) {
    auto read = types::Cast(value.expr->value, type, types::CastPolicy::kAssign);
    if (read.ok()) return ValueBuilder::Constant(*std::move(read));
  }
  return Refuse("the parameter's text ", QuoteExcerpt(FirstText(*value.expr->value), '\''),
                " cannot be read as ", other.Name());
}

}  // namespace skipstone::graph
