#include "expr/bound_expr.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compare.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "base/nearest_name.h"
#include "base/text.h"
#include "expr/evaluator.h"
#include "types/cast.h"
#include "types/cell_reader.h"
#include "types/numbers.h"
#include "types/time_text.h"
#include "types/type_names.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

constexpr int kMostExprDepth = 1'000;

Status UnknownFunction(std::string_view name) {
  const auto starts = [&](std::string_view start) {
    return SameIgnoringCase(name.substr(0, start.size()), start);
  };
  constexpr std::string_view kOtherAggregates[] = {
      "approx_", "arg_m", "corr", "median", "quantile", "stddev", "string_agg", "var_", "variance"};
  std::string advice;
  if (std::ranges::any_of(kOtherAggregates, starts)) {
    advice = "; for aggregates other than count, sum, avg, min and max, use to_duckdb()";
  } else if (SameIgnoringCase(name, "count_if")) {
    advice = "; write count(CASE WHEN condition THEN 1 END)";
  } else {
    // Among hundreds of names, some other is always fairly near.
    std::vector<std::string_view> alike = FunctionNames();
    std::erase_if(alike, [&](std::string_view known) {
      return !starts(known.substr(0, 1)) || std::abs(std::ssize(known) - std::ssize(name)) > 1;
    });
    if (const auto nearest = NearestName(name, alike))
      advice = Concat("; did you mean \"", *nearest, "\"?");
  }
  return Error(ErrorKind::kFilter, "there is no function ", QuoteExcerpt(name, '"'), advice);
}

Status CheckArgumentCount(const Function& function, std::string_view name, int64_t count) {
  const int least = function.least_args;
  const int most = function.most_args;
  if (count >= least && count <= most) return Status::OK();
  const std::string range = least == most            ? Concat(least)
                            : most == Function::kAny ? Concat("at least ", least)
                                                     : Concat(least, " to ", most);
  const bool is_one = least == 1 && (most == 1 || most == Function::kAny);
  return Error(ErrorKind::kFilter, name, " takes ", range, is_one ? " argument" : " arguments",
               ", not ", count);
}

// An operator is named by its symbol.
Status WrongArguments(const Function& function, std::string_view name, const BoundExprs& args) {
  constexpr size_t kMostListed = 6;
  const std::string_view last = function.names.substr(function.names.rfind(' ') + 1);
  std::string listed;
  for (size_t i = 0; i < std::min(args.size(), kMostListed); ++i) {
    listed += (i == 0 ? "" : ", ") + types::SqlTypeName(*args[i]->type);
  }
  return Error(ErrorKind::kFilter, "\"", IsAsciiLetter(last[0]) ? name : last, "\" does not take (",
               listed, args.size() > kMostListed ? ", ..." : "", "); a cast may help");
}

bool HasNullValue(const BoundExprPtr& expr) {
  return expr->type->id() == arrow::Type::NA || (expr->is_constant() && expr->value->IsNull(0));
}

Result<BoundExprPtr> NullOfType(const TypePtr& type) {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr null, types::MakeNulls(type, 1));
  return MakeConstant(std::move(null));
}

// DecimalToFloat() has two formulas. Each keeps order, but they round differently where they meet.
template <typename Float>
bool FormulasJoin(types::Int128 unit) {
  constexpr types::Int128 kLast = types::Int128{1} << std::numeric_limits<Float>::digits;
  return types::DecimalToFloat<Float>(kLast, unit) <= types::DecimalToFloat<Float>(kLast + 1, unit);
}

bool CastKeepsOrder(const arrow::DataType& from, const arrow::DataType& to) {
  const types::ValueKind a = types::ValueTypeOf(from).kind;
  const types::ValueKind b = types::ValueTypeOf(to).kind;
  if (a == types::ValueKind::kExact && types::IsFloating(b) &&
      from.id() != arrow::Type::DECIMAL256) {
    const types::Int128 unit = types::kPowersOfTen[types::ValueTypeOf(from).scale];
    return b == types::ValueKind::kFloat ? FormulasJoin<float>(unit) : FormulasJoin<double>(unit);
  }
  return (types::IsNumeric(a) && types::IsNumeric(b) && b != types::ValueKind::kBoolean) ||
         (types::IsInstant(a) && types::IsInstant(b));
}

bool CastCanFail(const arrow::DataType& from, const arrow::DataType& to) {
  const types::ValueKind a = types::ValueTypeOf(from).kind;
  const types::ValueKind b = types::ValueTypeOf(to).kind;
  if (types::IsNumeric(a)) {
    return b == types::ValueKind::kExact
               ? !types::CanWiden(from, to)
               : a == types::ValueKind::kDouble && b == types::ValueKind::kFloat;
  }
  return !types::IsInstant(a) ||
         types::ValueTypeOf(from).tick_nanos > types::ValueTypeOf(to).tick_nanos ||
         to.id() != arrow::Type::TIMESTAMP;
}

}  // namespace

BoundExprPtr MakeColumn(int column, const TypePtr& type) {
  if (type->id() == arrow::Type::DICTIONARY) {
    return MakeColumn(column, static_cast<const arrow::DictionaryType&>(*type).value_type());
  }
  return std::make_shared<BoundExpr>(
      BoundExpr{.kind = BoundExpr::Kind::kColumn, .type = type, .column = column});
}

BoundExprPtr MakeConstant(ArrayPtr value, bool adapts) {
  TypePtr type = value->type;
  return std::make_shared<BoundExpr>(
      BoundExpr{.type = std::move(type), .value = std::move(value), .adapts = adapts});
}

Result<BoundExprPtr> MakeCall(std::string_view name, BoundExprs args) {
  const Function* const function = FindFunction(name);
  if (function == nullptr) return UnknownFunction(name);
  ARROW_RETURN_NOT_OK(CheckArgumentCount(*function, name, std::ssize(args)));
  ARROW_ASSIGN_OR_RAISE(Overload overload, function->resolve(args));
  if (overload.same_as) return overload.same_as;
  if (overload.type) return MakeCall(function->name(), std::move(args), std::move(overload));
  const bool has_untyped_null = std::ranges::any_of(
      args, [](const BoundExprPtr& arg) { return arg->type->id() == arrow::Type::NA; });
  if (has_untyped_null && overload.strict) return NullOfType(arrow::null());
  return WrongArguments(*function, name, args);
}

Result<BoundExprPtr> MakeCall(std::string_view name, BoundExprs args, Overload overload) {
  auto call = std::make_shared<BoundExpr>(BoundExpr{.kind = BoundExpr::Kind::kCall,
                                                    .type = overload.type,
                                                    .can_fail = overload.can_fail,
                                                    .name = name});
  int variables = 0;
  for (size_t i = 0; i < args.size(); ++i) {
    if (i < overload.casts.size() && overload.casts[i]) {
      ARROW_ASSIGN_OR_RAISE(args[i], MakeCast(args[i], overload.casts[i]));
    }
    variables += args[i]->is_constant() ? 0 : 1;
    call->can_fail |= args[i]->can_fail;
    call->depth = std::max(call->depth, args[i]->depth + 1);
  }
  if (call->depth > kMostExprDepth) {
    return Error(ErrorKind::kFilter, "the expression nests more than ", kMostExprDepth, " deep");
  }
  if (overload.strict && !overload.lazy && std::ranges::any_of(args, HasNullValue)) {
    return NullOfType(overload.type);
  }
  if (variables != 1) overload.monotony = Monotony::kNone;
  call->args = std::move(args);
  call->overload = std::move(overload);
  if (variables > 0 || call->overload.is_volatile) return call;
  const auto folded = Evaluate(*call, {.rows = 1});
  if (!folded.ok()) return call;
  ARROW_ASSIGN_OR_RAISE(ArrayPtr value, folded->Flatten());
  return MakeConstant(value->type == call->type ? value : types::WithType(value, call->type));
}

Result<BoundExprPtr> MakeCast(BoundExprPtr arg, const TypePtr& type, bool or_null) {
  const arrow::DataType& from = *arg->type;
  if (from.Equals(*type) && types::IsHugeInt(from) == types::IsHugeInt(*type)) {
    return arg->adapts ? MakeConstant(arg->value) : arg;
  }
  if (!types::CanCast(from, *type)) {
    return Error(ErrorKind::kFilter, "cannot cast ", types::SqlTypeName(from), " to ",
                 types::SqlTypeName(*type));
  }
  const auto policy = or_null ? types::CastPolicy::kSqlOrNull : types::CastPolicy::kSql;
  if (arg->is_constant()) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr value, types::Cast(arg->value, type, policy));
    return MakeConstant(std::move(value));
  }
  // A FLOAT holds an infinity, but not the doubles below it. A call can give both for finite
  // values, so those for which the cast gives a result would not be one range.
  const bool has_gaps =
      arg->is_call() && from.id() == arrow::Type::DOUBLE && type->id() == arrow::Type::FLOAT;
  Overload overload{
      .type = type,
      .kernel = [type, policy](std::span<const Vector> args,
                               int64_t) { return types::Cast(args[0].values(), type, policy); },
      .can_fail = !or_null && CastCanFail(from, *type),
      .monotony = !has_gaps && CastKeepsOrder(from, *type) ? Monotony::kRising : Monotony::kNone};
  return MakeCall(or_null ? "try_cast" : "cast", {std::move(arg)}, std::move(overload));
}

types::Literal LiteralOf(const BoundExpr& constant) { return LiteralAt(*constant.value, 0); }

types::Literal LiteralAt(const arrow::ArrayData& values, int64_t row) {
  const types::CellReader cells(values);
  if (cells.IsNull(row)) return {};
  if (values.type->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO) {
    return {.kind = types::ValueKind::kDuration,
            .nanos = values.GetValues<types::Interval>(1)[row].TotalNanos()};
  }
  const types::ValueType type = types::ValueTypeOf(*values.type);
  if (type.kind == types::ValueKind::kOther) return {.kind = type.kind};
  types::Literal literal = types::Literal::FromCell(cells, type, row);
  if (types::IsInstant(type.kind) && types::IsInfinite(cells.Key(row), *values.type)) {
    literal.nanos = literal.nanos > 0 ? types::kInfiniteInstant : -types::kInfiniteInstant;
  }
  return literal;
}

void CollectColumns(const BoundExpr& expr, std::vector<int>& columns) {
  for (const BoundExprPtr& arg : expr.args) CollectColumns(*arg, columns);
  if (!expr.is_column()) return;
  const auto place = std::ranges::lower_bound(columns, expr.column);
  if (place == columns.end() || *place != expr.column) columns.insert(place, expr.column);
}

bool AreSame(const BoundExpr& a, const BoundExpr& b) {
  if (&a == &b) return true;
  if (a.kind != b.kind || a.column != b.column || a.name != b.name || !a.type->Equals(*b.type) ||
      types::IsHugeInt(*a.type) != types::IsHugeInt(*b.type) || a.overload.is_volatile) {
    return false;
  }
  if (a.is_constant()) {
    const auto options = arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false);
    return arrow::MakeArray(a.value)->Equals(*arrow::MakeArray(b.value), options);
  }
  return std::ranges::equal(a.args, b.args, [](auto& x, auto& y) { return AreSame(*x, *y); });
}

}  // namespace skipstone::expr
