// What functions are resolved with: DuckDB's rules for the types of arguments.
#pragma once

#include <arrow/type.h>

#include <initializer_list>
#include <optional>
#include <string_view>

#include "expr/bound_expr.h"
#include "types/value_type.h"

namespace skipstone::expr {

inline types::ValueKind ValueKindOf(const BoundExpr& arg) {
  return types::ValueTypeOf(*arg.type).kind;
}
inline bool IsUntypedNull(const BoundExpr& arg) { return arg.type->id() == arrow::Type::NA; }
inline bool IsText(const BoundExpr& arg) { return ValueKindOf(arg) == types::ValueKind::kString; }
inline bool IsInterval(const arrow::DataType& type) {
  return type.id() == arrow::Type::INTERVAL_MONTH_DAY_NANO || type.id() == arrow::Type::DURATION;
}
// HUGEINT is one.
bool IsInteger(const arrow::DataType& type);
// An integer, a float, or a decimal of up to 128 bits.
bool IsNumber(const arrow::DataType& type);

// These give nothing unless `arg` is a constant of that kind, and not null.
std::optional<std::string_view> ConstantText(const BoundExpr& arg);
std::optional<types::Int128> ConstantInteger(const BoundExpr& arg);

// Whether `arg` is an integer as the user wrote it, which the integer type `type` holds.
bool AdaptsTo(const BoundExpr& arg, const arrow::DataType& type);

// The type in which values of both types meet, as in coalesce(). Null if there is none.
TypePtr CommonType(const TypePtr& a, const TypePtr& b);
// The same for expressions, of which literals adapt to the others. An error if there is none.
Result<TypePtr> CommonType(const BoundExprs& args);

// The timestamp in microseconds as which DuckDB computes on a date or timestamp.
const TypePtr& TimestampFor(const arrow::DataType& instant);

// `overload` with the casts that give `args` the types `params`, of which the last stands for any
// further ones. If SQL does not make such a cast by itself, the result has no type. Text of any of
// Arrow's kinds counts as utf8, and is not cast.
Overload Taking(const BoundExprs& args, std::initializer_list<TypePtr> params, Overload overload);

// The overload for a call that is another way to write `expr`.
Result<Overload> SameAs(Result<BoundExprPtr> expr);

// A constant of an integer type, or of text.
Result<BoundExprPtr> ConstantOf(const TypePtr& type, const types::ValueView& value);

}  // namespace skipstone::expr
