// The SQL expression of a column's default, as DuckDB records it.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "sources/ducklake/write/sql_scalar.h"

namespace skipstone::ducklake {

// Constants, casts, arithmetic, ||, the time, UUIDs and random numbers.
struct DefaultExpression {
  // `now` is in microseconds since 1970. An error says what is not supported.
  static Result<DefaultExpression> Parse(std::string_view text, int64_t now);

  std::function<Result<SqlScalar>()> evaluate;
  bool varies = false;  // From row to row.
};

}  // namespace skipstone::ducklake
