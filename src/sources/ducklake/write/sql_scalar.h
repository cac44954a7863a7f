// One value of a SQL expression, with DuckDB's casts and operators.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "types/arrays.h"

namespace skipstone::ducklake {

// What is not computed exactly as DuckDB does it, with its time zone set to UTC, is an error.
struct SqlScalar {
  Result<SqlScalar> CastTo(const TypePtr& to) const;
  // `symbol` is one of + - * / ||.
  Result<SqlScalar> Apply(std::string_view symbol, const SqlScalar& right) const;

  TypePtr type;                     // One of a lake's.
  std::optional<std::string> text;  // In display form. Nothing is null.
};

}  // namespace skipstone::ducklake
