// Functions of numbers, other than the operators.

#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"
#include "types/numbers.h"
#include "types/type_names.h"

namespace skipstone::expr {
namespace {

// Where a function of a double has a value. NaN is always in.
enum class MathDomain : uint8_t { kAll, kNotNegative, kPositive, kFinite, kUnit };

Status CheckDomain(MathDomain domain, double x) {
  using enum MathDomain;
  if (domain == kNotNegative && x < 0) return BadValue("cannot take the square root of ", x);
  if (domain == kPositive && x <= 0) return BadValue("cannot take the logarithm of ", x);
  if (domain == kFinite && std::isinf(x)) return BadValue("an angle cannot be ", x);
  if (domain == kUnit && std::abs(x) > 1) return BadValue("no sine or cosine is ", x);
  return Status::OK();
}

Overload OfDouble(const BoundExprs& args, double (*function)(double), MathDomain domain,
                  Monotony monotony) {
  const auto kernel = [=](Args in, int64_t rows) {
    const Stored<double> x(in[0]);
    return MapFixed(arrow::float64(), in, rows, [&](int64_t row, FixedWriter& out) {
      out.values<double>()[row] = function(x[row]);
      return CheckDomain(domain, x[row]);
    });
  };
  return Taking(args, {arrow::float64()},
                {.type = arrow::float64(),
                 .kernel = kernel,
                 .can_fail = domain != MathDomain::kAll,
                 .monotony = monotony});
}

// Only a function that is rounded correctly is certain to keep the order of its arguments.
template <double (*kFunction)(double), MathDomain kDomain = MathDomain::kAll,
          Monotony kMonotony = Monotony::kNone>
Result<Overload> ResolveOfDouble(const BoundExprs& args) {
  return OfDouble(args, kFunction, kDomain, kMonotony);
}

template <double (*kFunction)(double, double)>
Result<Overload> ResolveOfTwoDoubles(const BoundExprs& args) {
  const auto kernel = [](Args in, int64_t rows) {
    const Stored<double> x(in[0]);
    const Stored<double> y(in[1]);
    return MapAll(arrow::float64(), in, rows,
                  [&](int64_t row) { return kFunction(x[row], y[row]); });
  };
  return Taking(args, {arrow::float64()}, {.type = arrow::float64(), .kernel = kernel});
}

double ToDegrees(double x) { return x * (180 / std::numbers::pi); }
double ToRadians(double x) { return x * (std::numbers::pi / 180); }

Result<Overload> ResolveLog(const BoundExprs& args) {
  if (args.size() == 1) return SameAs(MakeCall("log10", args));
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr base, MakeCall("log10", {args[0]}));
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr value, MakeCall("log10", {args[1]}));
  return SameAs(MakeCall("divide", {std::move(value), std::move(base)}));
}

Result<Overload> ResolvePi(const BoundExprs& /*args*/) {
  return SameAs(ConstantOf(arrow::float64(), std::numbers::pi));
}

template <bool (*kHolds)(double)>
Result<Overload> ResolveFloatTest(const BoundExprs& args) {
  const auto kernel = [](Args in, int64_t rows) {
    const Stored<double> x(in[0]);
    return MapAll(arrow::boolean(), in, rows, [&](int64_t row) { return kHolds(x[row]); });
  };
  return Taking(args, {arrow::float64()}, {.type = arrow::boolean(), .kernel = kernel});
}

bool IsNanValue(double x) { return std::isnan(x); }
bool IsInfiniteValue(double x) { return std::isinf(x); }
bool IsFiniteValue(double x) { return std::isfinite(x); }

// Applies `function(x, row)` to doubles, or to floats by way of doubles.
template <typename Apply>
Result<ArrayPtr> MapFloats(Args args, int64_t rows, const Apply& function) {
  const TypePtr& type = args[0].type();
  if (type->id() == arrow::Type::DOUBLE) {
    const Stored<double> x(args[0]);
    return MapAll(type, args, rows, [&](int64_t row) { return function(x[row], row); });
  }
  const Stored<float> x(args[0]);
  return MapAll(type, args, rows,
                [&](int64_t row) { return static_cast<float>(function(x[row], row)); });
}

// Applies `function(key, row)` to integers or decimals.
template <typename Apply>
Result<ArrayPtr> MapExact(const TypePtr& type, Args args, int64_t rows, const Apply& function) {
  const Cells x(args[0]);
  const types::KeyRange range = types::FiniteKeysOf(*type);
  return MapFixed(type, args, rows, [&](int64_t row, FixedWriter& out) {
    const Int128 result = function(x.Key(row), row);
    out.SetKey(row, result);
    if (range.Holds(result)) return Status::OK();
    return Overflow(*type);
  });
}

TypePtr NumberTypeOf(const BoundExpr& arg) {
  if (IsUntypedNull(arg)) return arrow::int64();
  if (arg.type->id() == arrow::Type::HALF_FLOAT) return arrow::float32();
  return IsNumber(*arg.type) ? arg.type : nullptr;
}

Result<Overload> ResolveAbs(const BoundExprs& args) {
  const TypePtr type = NumberTypeOf(*args[0]);
  const auto kernel = [type](Args in, int64_t rows) {
    if (arrow::is_floating(type->id())) {
      return MapFloats(in, rows, [](double x, int64_t) { return std::abs(x); });
    }
    return MapExact(type, in, rows, [](Int128 x, int64_t) { return x < 0 ? -x : x; });
  };
  return Overload{.type = type,
                  .casts = {type},
                  .kernel = kernel,
                  .can_fail = type && arrow::is_signed_integer(type->id())};
}

Result<Overload> ResolveSign(const BoundExprs& args) {
  const auto kernel = [](Args in, int64_t rows) {
    const Stored<double> x(in[0]);
    return MapAll(arrow::int8(), in, rows,
                  [&](int64_t row) { return static_cast<int8_t>((x[row] > 0) - (x[row] < 0)); });
  };
  return Taking(args, {arrow::float64()},
                {.type = arrow::int8(), .kernel = kernel, .monotony = Monotony::kRising});
}

enum class Rounding : uint8_t { kNearest, kDown, kUp, kTowardZero };

double RoundWhole(Rounding rounding, double x) {
  if (rounding == Rounding::kNearest) return std::round(x);
  if (rounding == Rounding::kTowardZero) return std::trunc(x);
  return rounding == Rounding::kDown ? std::floor(x) : std::ceil(x);
}

double RoundFloat(Rounding rounding, double x, int32_t places) {
  const double unit = std::pow(10, std::abs(static_cast<double>(places)));
  const double rounded =
      places < 0 ? RoundWhole(rounding, x / unit) * unit : RoundWhole(rounding, x * unit) / unit;
  return std::isfinite(rounded) ? rounded : places < 0 && rounding == Rounding::kNearest ? 0 : x;
}

// Rounds off the last `dropped` digits, and puts `zeros` zeros in their place.
Int128 RoundDigits(Rounding rounding, Int128 x, int64_t dropped, int64_t zeros) {
  if (dropped <= 0) return x;
  if (dropped > types::kMostDigits) return 0;
  const Int128 unit = types::kPowersOfTen[dropped];
  const Int128 kept = rounding == Rounding::kNearest ? types::RoundedQuotient(x, unit)
                      : rounding == Rounding::kDown  ? types::FloorQuotient(x, unit)
                      : rounding == Rounding::kUp    ? types::CeilQuotient(x, unit)
                                                     : x / unit;
  return types::SaturatingProduct(kept, types::kPowersOfTen[zeros]);
}

Overload RoundFloats(Rounding rounding, const TypePtr& type, const BoundExprs& args) {
  const auto kernel = [rounding](Args in, int64_t rows) {
    if (in.size() == 1) {
      return MapFloats(in, rows, [&](double x, int64_t) { return RoundWhole(rounding, x); });
    }
    const Stored<int32_t> places(in[1]);
    return MapFloats(in, rows,
                     [&](double x, int64_t row) { return RoundFloat(rounding, x, places[row]); });
  };
  return Taking(args, {type, arrow::int32()},
                {.type = type,
                 .kernel = kernel,
                 .monotony = args.size() == 1 ? Monotony::kRising : Monotony::kNone});
}

Result<Overload> ResolveRounding(Rounding rounding, const BoundExprs& args) {
  TypePtr type = NumberTypeOf(*args[0]);
  if (!type) return Overload();
  if (IsInteger(*type) && (rounding == Rounding::kDown || rounding == Rounding::kUp)) {
    type = arrow::float64();
  }
  if (arrow::is_floating(type->id())) return RoundFloats(rounding, type, args);
  const int scale = types::DigitsOf(*type)->fraction;
  if (!IsInteger(*type)) {
    const std::optional<Int128> places = args.size() == 1 ? 0 : ConstantInteger(*args[1]);
    if (!places && !args[1]->is_constant()) {
      return BadValue("the places to which a DECIMAL is rounded must be a constant");
    }
    type = arrow::decimal128(types::DigitsOf(*type)->precision(),
                             static_cast<int>(std::clamp<Int128>(places.value_or(0), 0, scale)));
  } else if (rounding == Rounding::kNearest && arrow::is_unsigned_integer(type->id())) {
    type = type->id() == arrow::Type::UINT64 ? types::HugeInt() : arrow::int64();
  }
  const auto kernel = [=](Args in, int64_t rows) {
    const Cells last(in.back());
    return MapExact(type, in, rows, [&](Int128 x, int64_t row) {
      const int64_t places = in.size() == 1 ? 0 : static_cast<int64_t>(last.Key(row));
      return RoundDigits(rounding, x, scale - places, std::max<int64_t>(-places, 0));
    });
  };
  return Taking(args, {IsUntypedNull(*args[0]) ? type : nullptr, arrow::int32()},
                {.type = type,
                 .kernel = kernel,
                 .can_fail = args.size() > 1,
                 .monotony = args[0]->is_constant() ? Monotony::kNone : Monotony::kRising});
}

template <Rounding kRounding>
Result<Overload> ResolveRound(const BoundExprs& args) {
  return ResolveRounding(kRounding, args);
}

}  // namespace

std::span<const Function> MathFunctions() {
  using enum MathDomain;
  static constexpr Function kFunctions[] = {
      {"abs", 1, 1, ResolveAbs},
      {"sign", 1, 1, ResolveSign},
      {"round", 1, 2, ResolveRound<Rounding::kNearest>},
      {"trunc", 1, 2, ResolveRound<Rounding::kTowardZero>},
      {"floor", 1, 1, ResolveRound<Rounding::kDown>},
      {"ceil ceiling", 1, 1, ResolveRound<Rounding::kUp>},
      {"sqrt", 1, 1, ResolveOfDouble<::sqrt, kNotNegative, Monotony::kRising>},
      {"cbrt", 1, 1, ResolveOfDouble<::cbrt>},
      {"exp", 1, 1, ResolveOfDouble<::exp>},
      {"ln", 1, 1, ResolveOfDouble<::log, kPositive>},
      {"log2", 1, 1, ResolveOfDouble<::log2, kPositive>},
      {"log10", 1, 1, ResolveOfDouble<::log10, kPositive>},
      {"log", 1, 2, ResolveLog},
      {"pow ** ^ power", 2, 2, ResolveOfTwoDoubles<::pow>},
      {"sin", 1, 1, ResolveOfDouble<::sin, kFinite>},
      {"cos", 1, 1, ResolveOfDouble<::cos, kFinite>},
      {"tan", 1, 1, ResolveOfDouble<::tan, kFinite>},
      {"asin", 1, 1, ResolveOfDouble<::asin, kUnit>},
      {"acos", 1, 1, ResolveOfDouble<::acos, kUnit>},
      {"atan", 1, 1, ResolveOfDouble<::atan>},
      {"atan2", 2, 2, ResolveOfTwoDoubles<::atan2>},
      {"degrees", 1, 1, ResolveOfDouble<ToDegrees, kAll, Monotony::kRising>},
      {"radians", 1, 1, ResolveOfDouble<ToRadians, kAll, Monotony::kRising>},
      {"pi", 0, 0, ResolvePi},
      {"isnan", 1, 1, ResolveFloatTest<IsNanValue>},
      {"isinf", 1, 1, ResolveFloatTest<IsInfiniteValue>},
      {"isfinite", 1, 1, ResolveFloatTest<IsFiniteValue>},
      // Outside their domain these give NaN or an infinity, where SQL's fail.
      {"ieee_sqrt", 1, 1, ResolveOfDouble<::sqrt>},
      {"ieee_ln", 1, 1, ResolveOfDouble<::log>},
      {"ieee_log10", 1, 1, ResolveOfDouble<::log10>},
      {"ieee_asin", 1, 1, ResolveOfDouble<::asin>},
      {"ieee_acos", 1, 1, ResolveOfDouble<::acos>},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
