// The SQL types that a literal can be cast to.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "types/literal.h"

namespace skipstone::types {

struct CastType {
  std::string_view name;
  ValueKind kind = ValueKind::kNull;
  int bits = 0;  // Of an integer type. Zero for a decimal.
  bool is_unsigned = false;
  int64_t tick_nanos = 1;
  int precision = 18;  // Of a decimal, as is the scale.
  int scale = 3;

  bool is_decimal() const { return kind == ValueKind::kExact && bits == 0; }
};

// Ignores case.
std::optional<CastType> FindSqlType(std::string_view name);

// Rounds as DuckDB does. A value out of the type's range is an error.
Result<Literal> CastLiteral(Literal literal, const CastType& type);

}  // namespace skipstone::types
