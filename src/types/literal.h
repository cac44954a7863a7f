// Constant values in a filter, and how they compare with each other and with columns.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "types/exact_number.h"
#include "types/value_type.h"

namespace skipstone::types {

class CellReader;

// Only the member that belongs to the kind is set.
struct Literal {
  static Literal Boolean(bool value);
  // REQUIRES: `type`, which is that of the reader's array, is not of ValueKind::kOther.
  static Literal FromCell(const CellReader& reader, const ValueType& type, int64_t row);
  // Reads `text` as a value of `kind`, keeping all its digits.
  static Result<Literal> FromText(std::string_view text, ValueKind kind);

  // Both REQUIRE a numeric kind. A float or double keeps its value whatever the precision.
  ExactNumber ToExact() const;
  double ToFloating(bool single_precision) const;

  ValueKind kind = ValueKind::kNull;
  ExactNumber exact;  // Also a boolean, as 0 or 1.
  double floating = 0;
  Int128 nanos = 0;
  std::string bytes;
};

// Makes `literal` fit for comparison with a value of `kind`: a string is read as one.
Status AdoptKind(Literal& literal, ValueKind kind);

// REQUIRES: the kinds are comparable, and neither is null.
std::strong_ordering CompareLiterals(const Literal& a, const Literal& b);

// Where `literal` falls among the keys of `type`. The same REQUIRES as for CompareLiterals, and
// Key is std::string if the type has byte keys and Int128 otherwise.
template <typename Key>
Placement<Key> PlaceLiteral(const Literal& literal, const ValueType& type);
template <>
Placement<Int128> PlaceLiteral(const Literal& literal, const ValueType& type);
template <>
Placement<std::string> PlaceLiteral(const Literal& literal, const ValueType& type);

}  // namespace skipstone::types
