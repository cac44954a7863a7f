#include "types/numbers.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "types/value_type.h"

namespace skipstone::types {

const TypePtr& HugeInt() {
  static const TypePtr type = arrow::decimal128(kMostDigits, 0);
  return type;
}

std::optional<Digits> DigitsOf(const arrow::DataType& type) {
  if (arrow::is_decimal(type.id())) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    return Digits{decimal.precision() - decimal.scale(), decimal.scale()};
  }
  if (!arrow::is_integer(type.id())) return std::nullopt;
  const int bits = type.bit_width();
  if (bits == 64) return Digits{type.id() == arrow::Type::UINT64 ? 20 : 19};
  return Digits{bits == 32 ? 10 : (bits / 4) + 1};
}

KeyRange FiniteKeysOf(const arrow::DataType& type) {
  if (arrow::is_decimal(type.id())) {
    const Int128 most = kPowersOfTen[std::min(DigitsOf(type)->precision(), kMostDigits)] - 1;
    return {-most, most};
  }
  const ValueType traits = ValueTypeOf(type);
  if (IsInstant(traits.kind)) return {1 - traits.highest, traits.highest - 1};
  return {traits.lowest, traits.highest};
}

}  // namespace skipstone::types
