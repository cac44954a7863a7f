// Integers and decimals as the 128-bit integers on which casts and arithmetic compute.
#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <limits>
#include <optional>

#include "types/arrays.h"
#include "types/domain.h"

namespace skipstone::types {

inline constexpr int kMostDigits = 38;

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMostDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// DuckDB's integer of 128 bits, which it gives to Arrow as a decimal of 38 digits. Only the address
// tells it from such a decimal, on which `//` keeps the fraction.
const TypePtr& HugeInt();
inline bool IsHugeInt(const arrow::DataType& type) { return &type == HugeInt().get(); }

struct Digits {
  int precision() const { return whole + fraction; }

  int whole = 0;
  int fraction = 0;
};
// Of the narrowest decimal that holds every value of an integer or decimal type.
std::optional<Digits> DigitsOf(const arrow::DataType& type);

struct KeyRange {
  bool Holds(Int128 key) const { return key >= lowest && key <= highest; }

  Int128 lowest = 0;
  Int128 highest = 0;
};
// The stored integers that are values of `type`. Infinite dates and timestamps are left out.
KeyRange FiniteKeysOf(const arrow::DataType& type);

// With halves away from zero. REQUIRES: divisor > 0.
constexpr Int128 RoundedQuotient(Int128 value, Int128 divisor) {
  const Int128 rest = value < 0 ? -(value % divisor) : value % divisor;
  return value / divisor + (rest < divisor - rest ? 0 : value < 0 ? -1 : 1);
}

// As in DuckDB. Arrow multiplies by a rounded tenth, and often ends one place away from that.
template <typename Float>
Float DecimalToFloat(Int128 unscaled, Int128 unit) {
  constexpr Int128 kMostExact = Int128{1} << std::numeric_limits<Float>::digits;
  if (unscaled >= -kMostExact && unscaled <= kMostExact) {
    return static_cast<Float>(static_cast<int64_t>(unscaled)) / static_cast<Float>(unit);
  }
  const Int128 whole = unscaled / unit;
  return static_cast<Float>(whole) + static_cast<Float>(unscaled % unit) / static_cast<Float>(unit);
}

}  // namespace skipstone::types
