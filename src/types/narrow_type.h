// The smallest layout of a type's values, in which files store them and hosts compute fastest.
#pragma once

#include <arrow/type.h>

#include "types/arrays.h"

namespace skipstone::types {

// decimal64 for up to 18 digits, and plain strings for views. Any other is `type` itself.
inline TypePtr NarrowType(const TypePtr& type) {
  if (type->id() == arrow::Type::STRING_VIEW) return arrow::utf8();
  if (type->id() != arrow::Type::DECIMAL128) return type;
  const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
  if (decimal.precision() > arrow::Decimal64Type::kMaxPrecision) return type;
  return arrow::decimal64(decimal.precision(), decimal.scale());
}

}  // namespace skipstone::types
