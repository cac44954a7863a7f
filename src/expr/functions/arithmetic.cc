// The arithmetic operators of SQL and of Cypher. time_arithmetic.cc has those on dates and times.

#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "expr/functions/arrow_kernel.h"
#include "expr/functions/cypher_temporal.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"
#include "expr/functions/time_arithmetic.h"
#include "types/numbers.h"
#include "types/type_names.h"
#include "types/value_text.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

enum class Op : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,    // Only of floats, by IEEE's rules.
  kQuotient,  // Cuts an integer toward zero. By zero it is null.
  kRemainder,
};

// False if the result does not fit. REQUIRES: a divisor is not zero.
template <typename T>
[[gnu::always_inline]] inline bool ApplyToIntegers(Op op, T a, T b, T& result) {
  if (op == Op::kAdd) return !__builtin_add_overflow(a, b, &result);
  if (op == Op::kSubtract) return !__builtin_sub_overflow(a, b, &result);
  if (op == Op::kMultiply) return !__builtin_mul_overflow(a, b, &result);
  if (b == -1 && __builtin_sub_overflow(T{0}, a, &result)) return false;
  result = op == Op::kQuotient ? a / b : a % b;
  return true;
}

// An argument as 128-bit numbers, which are copied only if it has others.
class WideValues {
 public:
  WideValues(const Vector& arg, int64_t rows) : step_(arg.is_constant() ? 0 : 2) {
    const arrow::ArrayData& values = *arg.values();
    if (values.type->id() == arrow::Type::DECIMAL128) {
      words_ = values.GetValues<int64_t>(1, 2 * values.offset);
      return;
    }
    const Cells cells(arg);
    copy_.resize(arg.is_constant() ? 2 : 2 * rows);
    for (int64_t row = 0; 2 * row < std::ssize(copy_); ++row) {
      const Int128 key = cells.IsNull(row) ? 0 : cells.Key(row);
      std::memcpy(&copy_[2 * row], &key, sizeof key);
    }
    words_ = copy_.data();
  }

  // Gives a row's low word, and sets a bit of `lost` unless that is all of the number.
  auto reader() const {
    return [words = words_, step = step_](int64_t row, int64_t& lost) {
      lost |= words[(row * step) + 1] ^ (words[row * step] >> 63);
      return words[row * step];
    };
  }

 private:
  int64_t step_;
  const int64_t* words_ = nullptr;
  std::vector<int64_t> copy_;
};

// Computes on integers and decimals.
struct ExactKernel {
  Status Overflow(Args args, int64_t row) const {
    constexpr std::string_view kSymbols[] = {" + ", " - ", " * ", " / ", " / ", " % "};
    const auto shown = [&](const Vector& arg) {
      return types::DisplayText(*arg.values(), arg.Position(row)).value_or("");
    };
    const std::string name = types::SqlTypeName(*type);
    return BadValue(
        "overflow: ", shown(args[0]), kSymbols[static_cast<int>(op)], shown(args[1]),
        " does not fit in ",
        arrow::is_integer(type->id()) ? Concat(type->bit_width(), " bits (", name, ")") : name);
  }

  // Null if some row overflows, which may be a null one.
  template <typename T, Op kOp>
  Result<ArrayPtr> TryAll(Args args, int64_t rows) const {
    const Stored<T> a(args[0]);
    const Stored<T> b(args[1]);
    bool fits = true;
    ARROW_ASSIGN_OR_RAISE(ArrayPtr results, MapAll(type, args, rows, [&](int64_t row) {
                            T result = 0;
                            fits &= ApplyToIntegers(kOp, a[row], b[row], result);
                            return result;
                          }));
    return fits ? results : nullptr;
  }

  template <typename T>
  Result<ArrayPtr> TryAllAs(Args args, int64_t rows) const {
    if (op == Op::kAdd) return TryAll<T, Op::kAdd>(args, rows);
    if (op == Op::kSubtract) return TryAll<T, Op::kSubtract>(args, rows);
    return TryAll<T, Op::kMultiply>(args, rows);
  }

  // Nearly all decimals fit in 64 bits, and then one instruction multiplies them. Null if some row
  // does not, or overflows, which may be a null one.
  template <typename Apply>
  Result<ArrayPtr> TryShortDecimals(Args args, int64_t rows, const Apply& apply) const {
    const WideValues left(args[0], rows);
    const WideValues right(args[1], rows);
    ARROW_ASSIGN_OR_RAISE(FixedWriter out, FixedWriter::Make(type, rows));
    AddNulls(args, out);
    auto* const results = out.values<char>();
    const auto a = left.reader();
    const auto b = right.reader();
    const auto most = static_cast<__uint128_t>(types::FiniteKeysOf(*type).highest);
    int64_t lost = 0;
    for (int64_t row = 0; row < rows; ++row) {
      const Int128 result = apply(a(row, lost), b(row, lost));
      lost |= static_cast<int64_t>(static_cast<__uint128_t>(result) + most > 2 * most);
      std::memcpy(results + (row * sizeof result), &result, sizeof result);
    }
    if (lost != 0) return nullptr;
    return out.Finish();
  }

  Result<ArrayPtr> TryDecimals(Args args, int64_t rows) const {
    if (op == Op::kMultiply) {
      return TryShortDecimals(args, rows, [](int64_t a, int64_t b) { return Int128{a} * b; });
    }
    if (std::max(factors[0], factors[1]) > INT64_MAX / 2) return nullptr;
    const auto x = static_cast<int64_t>(factors[0]);
    const auto y = static_cast<int64_t>(op == Op::kAdd ? factors[1] : -factors[1]);
    return TryShortDecimals(
        args, rows, [x, y](int64_t a, int64_t b) { return (Int128{a} * x) + (Int128{b} * y); });
  }

  // T holds the arguments and the result.
  template <typename T>
  Result<ArrayPtr> EachRow(Args args, int64_t rows) const {
    const Cells left(args[0]);
    const Cells right(args[1]);
    const types::KeyRange range = types::FiniteKeysOf(*type);
    return MapFixed(type, args, rows, [&](int64_t row, FixedWriter& out) {
      auto a = static_cast<T>(left.Key(row));
      auto b = static_cast<T>(right.Key(row));
      if (op >= Op::kQuotient && b == 0) {
        out.SetNull(row);
        return zero_fails ? BadValue("an integer was divided by zero") : Status::OK();
      }
      T result = 0;
      if ((factors[0] != 1 && __builtin_mul_overflow(a, factors[0], &a)) ||
          (factors[1] != 1 && __builtin_mul_overflow(b, factors[1], &b)) ||
          !ApplyToIntegers(op, a, b, result) || !range.Holds(result)) {
        return Overflow(args, row);
      }
      out.SetKey(row, result);
      return Status::OK();
    });
  }

  Result<ArrayPtr> operator()(Args args, int64_t rows) const {
    const arrow::Type::type id = type->id();
    if (op <= Op::kMultiply && args[0].type()->id() == id && args[1].type()->id() == id &&
        (id == arrow::Type::INT64 || id == arrow::Type::INT32)) {
      auto results =
          id == arrow::Type::INT64 ? TryAllAs<int64_t>(args, rows) : TryAllAs<int32_t>(args, rows);
      if (!results.ok() || *results) return results;
    }
    if (op <= Op::kMultiply && id == arrow::Type::DECIMAL128) {
      auto results = TryDecimals(args, rows);
      if (!results.ok() || *results) return results;
    }
    return arrow::is_signed_integer(id) ? EachRow<int64_t>(args, rows)
                                        : EachRow<Int128>(args, rows);
  }

  Op op;
  TypePtr type;
  Int128 factors[2] = {1, 1};  // Bring the arguments to one scale.
  bool zero_fails = false;
};

template <typename Float>
Result<ArrayPtr> ApplyToFloats(Op op, Args args, int64_t rows) {
  const TypePtr& type = args[0].type();
  const Stored<Float> a(args[0]);
  const Stored<Float> b(args[1]);
  switch (op) {
    case Op::kAdd:
      return MapAll(type, args, rows, [&](int64_t row) { return a[row] + b[row]; });
    case Op::kSubtract:
      return MapAll(type, args, rows, [&](int64_t row) { return a[row] - b[row]; });
    case Op::kMultiply:
      return MapAll(type, args, rows, [&](int64_t row) { return a[row] * b[row]; });
    case Op::kDivide:
      return MapAll(type, args, rows, [&](int64_t row) { return a[row] / b[row]; });
    default:
      return MapFixed(type, args, rows, [&](int64_t row, FixedWriter& out) {
        if (op == Op::kQuotient && b[row] == 0) return out.SetNull(row);
        out.values<Float>()[row] =
            op == Op::kQuotient ? a[row] / b[row] : std::fmod(a[row], b[row]);
      });
  }
}

Overload OnFloats(Op op, const TypePtr& type) {
  return {.type = type, .casts = {type, type}, .kernel = [op](Args args, int64_t rows) {
            return args[0].type()->id() == arrow::Type::FLOAT
                       ? ApplyToFloats<float>(op, args, rows)
                       : ApplyToFloats<double>(op, args, rows);
          }};
}

Overload OnIntegers(Op op, const TypePtr& type, bool zero_fails = false) {
  return {.type = type,
          .casts = {type, type},
          .kernel = ExactKernel{.op = op, .type = type, .zero_fails = zero_fails},
          .can_fail = true};
}

Overload OnDecimals(Op op, const BoundExprs& args, int precision, int scale) {
  ExactKernel kernel{op, arrow::decimal128(std::min(precision, types::kMostDigits), scale)};
  for (size_t i = 0; i < 2 && op != Op::kMultiply; ++i) {
    kernel.factors[i] = types::kPowersOfTen[scale - types::ValueTypeOf(*args[i]->type).scale];
  }
  return {.type = kernel.type, .kernel = kernel, .can_fail = true};
}

// DuckDB does not let a result grow past 18 digits unless an argument has more.
Result<Overload> OnSqlDecimals(Op op, const BoundExprs& args, types::Digits a, types::Digits b) {
  constexpr int kDigitsOf64Bits = 18;
  if (op == Op::kDivide || op == Op::kQuotient) return OnFloats(op, arrow::float64());
  types::Digits result = {std::max(a.whole, b.whole), std::max(a.fraction, b.fraction)};
  if (op == Op::kRemainder) {
    if (result.precision() > types::kMostDigits) return OnFloats(op, arrow::float64());
  } else if (op == Op::kMultiply) {
    result = {a.whole + b.whole, a.fraction + b.fraction};
  } else {
    ++result.whole;
  }
  if (result.fraction > types::kMostDigits) {
    return BadValue("the product would have more than 38 digits after the point; cast an argument");
  }
  const bool stays_narrow = op != Op::kRemainder &&
                            std::max(a.precision(), b.precision()) <= kDigitsOf64Bits &&
                            (op != Op::kMultiply || result.fraction < kDigitsOf64Bits);
  return OnDecimals(
      op, args, stays_narrow ? std::min(result.precision(), kDigitsOf64Bits) : result.precision(),
      result.fraction);
}

// The direction of `x op c` or `c op x`.
Monotony MonotonyOf(Op op, const BoundExprs& args) {
  const bool constant_first = args[0]->is_constant();
  const BoundExpr& constant = *args[constant_first ? 0 : 1];
  if (!constant.is_constant() || !IsNumber(*constant.type) || constant.value->IsNull(0)) {
    return Monotony::kNone;
  }
  // As a float, since it may be cast to one.
  const auto value = static_cast<float>(LiteralOf(constant).ToFloating(true));
  if (!std::isfinite(value) || op == Op::kRemainder) return Monotony::kNone;
  if (op == Op::kAdd) return Monotony::kRising;
  if (op == Op::kSubtract) return constant_first ? Monotony::kFalling : Monotony::kRising;
  if (value == 0 || (constant_first && op != Op::kMultiply)) return Monotony::kNone;
  return value > 0 ? Monotony::kRising : Monotony::kFalling;
}

// The type as which `arg` meets `other`.
TypePtr OperandType(const BoundExpr& arg, const BoundExpr& other) {
  if (IsUntypedNull(arg)) return IsUntypedNull(other) ? arrow::int64() : other.type;
  if (arg.adapts && IsText(arg) && IsNumber(*other.type)) {
    return types::DigitsOf(*other.type) && !IsInteger(*other.type) ? arrow::float64() : other.type;
  }
  return !other.adapts && AdaptsTo(arg, *other.type) ? other.type : arg.type;
}

Result<Overload> OnSqlNumbers(Op op, const BoundExprs& args) {
  const TypePtr a = OperandType(*args[0], *args[1]);
  const TypePtr b = OperandType(*args[1], *args[0]);
  if (!IsNumber(*a) || !IsNumber(*b)) return Overload();
  if (arrow::is_floating(a->id()) || arrow::is_floating(b->id())) {
    const bool is_double = a->id() == arrow::Type::DOUBLE || b->id() == arrow::Type::DOUBLE;
    return OnFloats(op, is_double ? arrow::float64() : arrow::float32());
  }
  if (!IsInteger(*a) || !IsInteger(*b)) {
    return OnSqlDecimals(op, args, *types::DigitsOf(*a), *types::DigitsOf(*b));
  }
  if (op == Op::kDivide) return OnFloats(op, arrow::float64());
  TypePtr type = CommonType(a, b);
  if (type != a && type != b && !types::IsHugeInt(*type)) type = arrow::int64();
  return OnIntegers(op, type);
}

template <Op kOp>
Result<Overload> ResolveSqlOperator(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(Overload overload, OnSqlNumbers(kOp, args));
  if (overload.type) {
    overload.monotony = MonotonyOf(kOp, args);
    return overload;
  }
  if (kOp == Op::kAdd || kOp == Op::kSubtract) return ResolveTimeSum(args, kOp == Op::kSubtract);
  if (kOp == Op::kMultiply || kOp == Op::kDivide)
    return ResolveTimeProduct(args, kOp == Op::kDivide);
  return overload;
}

// Integers have 64 bits, or 38 digits where one is unsigned, and floats are doubles.
template <Op kOp>
Result<Overload> ResolveCypherOperator(const BoundExprs& args) {
  const arrow::DataType& a = *args[0]->type;
  const arrow::DataType& b = *args[1]->type;
  if (!IsNumber(a) || !IsNumber(b)) {
    if (kOp <= Op::kSubtract) return ResolveTemporalSum(args, kOp == Op::kSubtract);
    return kOp == Op::kRemainder ? Overload() : ResolveDurationProduct(args, kOp == Op::kDivide);
  }
  const auto x = types::DigitsOf(a);
  const auto y = types::DigitsOf(b);
  Overload overload;
  if (IsInteger(a) && IsInteger(b)) {
    const bool fit = types::CanWiden(a, *arrow::int64()) && types::CanWiden(b, *arrow::int64());
    overload = OnIntegers(kOp == Op::kDivide ? Op::kQuotient : kOp,
                          fit ? arrow::int64() : types::HugeInt(), /*zero_fails=*/true);
  } else if (x && y && kOp <= Op::kSubtract) {
    overload = OnDecimals(kOp, args, types::kMostDigits, std::max(x->fraction, y->fraction));
  } else {
    overload = OnFloats(kOp, arrow::float64());
  }
  overload.monotony = MonotonyOf(kOp, args);
  return overload;
}

// Multiplying by -1, unlike taking from 0, also turns the sign of a float's zero.
Result<Overload> NegateAs(const TypePtr& type) {
  const bool is_float = arrow::is_floating(type->id());
  ARROW_ASSIGN_OR_RAISE(ArrayPtr operand,
                        types::MakeValue(type, is_float ? types::ValueView(-1.0) : Int128{0}));
  Overload overload = is_float ? OnFloats(Op::kMultiply, type) : OnIntegers(Op::kSubtract, type);
  overload.kernel = [operand, binary = overload.kernel](Args args, int64_t rows) {
    const Vector both[] = {Vector::Constant(operand, rows), args[0]};
    return binary(both, rows);
  };
  overload.monotony = Monotony::kFalling;
  return overload;
}

Result<Overload> ResolveNegate(const BoundExprs& args) {
  const TypePtr& type = args[0]->type;
  if (IsInterval(*type)) {
    ARROW_ASSIGN_OR_RAISE(BoundExprPtr minus_one, ConstantOf(arrow::int64(), Int128{-1}));
    return SameAs(MakeCall("multiply", {args[0], std::move(minus_one)}));
  }
  if (type->id() == arrow::Type::DECIMAL256) {
    return Overload{.type = type,
                    .kernel = [](Args in, int64_t) { return CallArrow("negate", in[0].values()); }};
  }
  if (!IsNumber(*type)) return Overload();
  return NegateAs(type->id() == arrow::Type::HALF_FLOAT ? arrow::float32() : type);
}

Result<Overload> ResolveCypherNegate(const BoundExprs& args) {
  const TypePtr& type = args[0]->type;
  if (!IsNumber(*type)) return ResolveNegate(args);
  if (arrow::is_floating(type->id())) return NegateAs(arrow::float64());
  if (!IsInteger(*type)) return NegateAs(type);
  return NegateAs(types::CanWiden(*type, *arrow::int64()) ? arrow::int64() : types::HugeInt());
}

Result<Overload> ResolvePlus(const BoundExprs& args) {
  if (args.size() == 2) return ResolveSqlOperator<Op::kAdd>(args);
  return IsNumber(*args[0]->type) ? SameAs(args[0]) : Overload();
}

Result<Overload> ResolveMinus(const BoundExprs& args) {
  return args.size() == 2 ? ResolveSqlOperator<Op::kSubtract>(args)
                          : SameAs(MakeCall("negate", args));
}

}  // namespace

std::span<const Function> ArithmeticFunctions() {
  static constexpr Function kFunctions[] = {
      {"add +", 1, 2, ResolvePlus},
      {"subtract -", 1, 2, ResolveMinus},
      {"multiply *", 2, 2, ResolveSqlOperator<Op::kMultiply>},
      {"divide /", 2, 2, ResolveSqlOperator<Op::kDivide>},
      {"int_divide //", 2, 2, ResolveSqlOperator<Op::kQuotient>},
      {"mod %", 2, 2, ResolveSqlOperator<Op::kRemainder>},
      {"negate", 1, 1, ResolveNegate},
      {"cypher_add", 2, 2, ResolveCypherOperator<Op::kAdd>},
      {"cypher_subtract", 2, 2, ResolveCypherOperator<Op::kSubtract>},
      {"cypher_multiply", 2, 2, ResolveCypherOperator<Op::kMultiply>},
      {"cypher_divide", 2, 2, ResolveCypherOperator<Op::kDivide>},
      {"cypher_modulo", 2, 2, ResolveCypherOperator<Op::kRemainder>},
      {"cypher_negate", 1, 1, ResolveCypherNegate},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
