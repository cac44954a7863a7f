// Cypher's conversions, and those of its functions of text and numbers that differ from SQL's.

#include <arrow/type_traits.h>

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "base/text.h"
#include "expr/functions/cypher_temporal.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"
#include "types/exact_number.h"
#include "types/numbers.h"
#include "types/value_text.h"

namespace skipstone::expr {
namespace {

// As Java writes it: with an exponent below 0.001 and from ten million on.
std::string CypherFloatText(double x) {
  if (!std::isfinite(x)) return std::isnan(x) ? "NaN" : x > 0 ? "Infinity" : "-Infinity";
  if (x == 0 || (std::abs(x) >= 1e-3 && std::abs(x) < 1e7)) {
    return types::FormatValue(x, *arrow::float64(), types::BlobText::kRaw);
  }
  std::array<char, 32> buffer{};
  const std::string text(
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), x, std::chars_format::scientific).ptr);
  const size_t mark = text.find('e');
  return Concat(text.substr(0, mark), text.find('.') < mark ? "" : ".0", "E",
                std::stoi(text.substr(mark + 1)));
}

Result<Overload> ResolveToString(const BoundExprs& args) {
  const arrow::DataType& from = *args[0]->type;
  ARROW_ASSIGN_OR_RAISE(const auto temporal, TemporalType::Of(from));
  Overload overload{.type = arrow::utf8()};
  if (temporal) {
    overload.can_fail = temporal->zone.is_named();
    overload.kernel = [temporal](Args in, int64_t rows) {
      TemporalType own = *temporal;
      const Cells keys(in[0]);
      return MapText(in, rows, [&](int64_t row, BytesWriter& out) -> Status {
        ARROW_ASSIGN_OR_RAISE(const Temporal value, own.Read(keys.Key(row)));
        out.Append(TemporalText(value, own));
        return Status::OK();
      });
    };
  } else if (IsInterval(from)) {
    overload.casts = {arrow::month_day_nano_interval()};
    overload.kernel = [](Args in, int64_t rows) {
      const Stored<types::Interval> durations(in[0]);
      return MapText(in, rows, [&](int64_t row, BytesWriter& out) {
        out.Append(DurationText(durations[row]));
      });
    };
  } else if (arrow::is_floating(from.id())) {
    overload.casts = {arrow::float64()};
    overload.kernel = [](Args in, int64_t rows) {
      const Stored<double> numbers(in[0]);
      return MapText(in, rows, [&](int64_t row, BytesWriter& out) {
        out.Append(CypherFloatText(numbers[row]));
      });
    };
  } else {
    return from.num_fields() > 0 ? Overload() : SameAs(MakeCast(args[0], arrow::utf8()));
  }
  return overload;
}

// Cuts toward zero. Text that is no number gives null.
Result<Overload> ResolveToInteger(const BoundExprs& args) {
  const types::ValueType from = types::ValueTypeOf(*args[0]->type);
  if (from.kind == types::ValueKind::kBoolean || IsInteger(*args[0]->type)) {
    return SameAs(MakeCast(args[0], arrow::int64()));
  }
  if (IsNumber(*args[0]->type)) {
    ARROW_ASSIGN_OR_RAISE(BoundExprPtr whole, MakeCall("trunc", args));
    return SameAs(MakeCast(std::move(whole), arrow::int64()));
  }
  const auto kernel = [](Args in, int64_t rows) {
    const Cells texts(in[0]);
    return MapFixed(arrow::int64(), in, rows, [&](int64_t row, FixedWriter& out) {
      const auto number = types::ExactNumber::Parse(TrimSpaces(texts.Bytes(row)));
      if (!number) {
        out.SetNull(row);
        return Status::OK();
      }
      const auto [ceiling, exact] = number->Place(0);
      const Int128 whole = ceiling - (ceiling > 0 && !exact ? 1 : 0);
      out.SetKey(row, whole);
      return whole == static_cast<int64_t>(whole) ? Status::OK() : Overflow(*arrow::int64());
    });
  };
  return Taking(args, {arrow::utf8()},
                {.type = arrow::int64(), .kernel = kernel, .can_fail = true});
}

Result<Overload> ResolveToFloat(const BoundExprs& args) {
  if (!IsNumber(*args[0]->type) && !IsText(*args[0])) return Overload();
  return SameAs(MakeCast(args[0], arrow::float64(), /*or_null=*/true));
}

Result<Overload> ResolveToBoolean(const BoundExprs& args) {
  if (args[0]->type->id() == arrow::Type::BOOL || IsInteger(*args[0]->type)) {
    return SameAs(MakeCast(args[0], arrow::boolean()));
  }
  const auto kernel = [](Args in, int64_t rows) {
    const Cells texts(in[0]);
    return MapFixed(arrow::boolean(), in, rows, [&](int64_t row, FixedWriter& out) {
      const std::string_view word = TrimSpaces(texts.Bytes(row));
      out.values<bool>()[row] = SameIgnoringCase(word, "true");
      if (!out.values<bool>()[row] && !SameIgnoringCase(word, "false")) out.SetNull(row);
    });
  };
  return Taking(args, {arrow::utf8()}, {.type = arrow::boolean(), .kernel = kernel});
}

// `count`, which fails where it is negative.
Result<BoundExprPtr> NotNegative(const BoundExprPtr& count) {
  const auto kernel = [](Args in, int64_t rows) {
    const Stored<int64_t> counts(in[0]);
    return MapFixed(arrow::int64(), in, rows, [&](int64_t row, FixedWriter& out) {
      out.SetKey(row, std::min<int64_t>(counts[row], INT32_MAX));
      return counts[row] >= 0 ? Status::OK()
                              : BadValue("a position or a length cannot be negative");
    });
  };
  Overload overload = Taking({count}, {arrow::int64()},
                             {.type = arrow::int64(), .kernel = kernel, .can_fail = true});
  if (!overload.type) return BadValue("a position or a length must be an integer");
  return MakeCall("not_negative", {count}, std::move(overload));
}

// Positions count from 0.
Result<Overload> ResolveCypherSubstring(const BoundExprs& given) {
  BoundExprs args = given;
  for (size_t i = 1; i < args.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(args[i], NotNegative(args[i]));
  }
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr one, ConstantOf(arrow::int64(), Int128{1}));
  ARROW_ASSIGN_OR_RAISE(args[1], MakeCall("add", {args[1], std::move(one)}));
  return SameAs(MakeCall("substr", std::move(args)));
}

template <bool kLeft>
Result<Overload> ResolveCypherEnd(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr count, NotNegative(args[1]));
  return SameAs(MakeCall(kLeft ? "left" : "right", {args[0], std::move(count)}));
}

template <bool kLeft, bool kRight>
Result<Overload> ResolveCypherTrim(const BoundExprs& args) {
  constexpr std::string_view kWhiteSpace =
      " \t\n\v\f\r\x1C\x1D\x1E\x1F\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009"
      "\u200A"
      "\u2028\u2029\u205F\u3000";
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr unwanted,
                        args.size() > 1 ? args[1] : ConstantOf(arrow::utf8(), kWhiteSpace));
  return SameAs(MakeCall(kLeft && kRight ? "trim"
                         : kLeft         ? "ltrim"
                                         : "rtrim",
                         {args[0], std::move(unwanted)}));
}

// Halves go up, or with a number of places away from zero.
Result<Overload> ResolveCypherRound(const BoundExprs& args) {
  if (!IsNumber(*args[0]->type)) return Overload();
  if (args.size() > 1) {
    ARROW_ASSIGN_OR_RAISE(BoundExprPtr number, MakeCast(args[0], arrow::float64()));
    return SameAs(MakeCall("round", {std::move(number), args[1]}));
  }
  const auto kernel = [](Args in, int64_t rows) {
    const Stored<double> x(in[0]);
    return MapAll(arrow::float64(), in, rows, [&](int64_t row) {
      const double below = std::floor(x[row]);
      return below + (x[row] - below >= 0.5 ? 1 : 0);
    });
  };
  return Taking(args, {arrow::float64()},
                {.type = arrow::float64(), .kernel = kernel, .monotony = Monotony::kRising});
}

}  // namespace

std::span<const Function> CypherValueFunctions() {
  static constexpr Function kFunctions[] = {
      {"cypher_to_string", 1, 1, ResolveToString},
      {"cypher_to_integer", 1, 1, ResolveToInteger},
      {"cypher_to_float", 1, 1, ResolveToFloat},
      {"cypher_to_boolean", 1, 1, ResolveToBoolean},
      {"cypher_substring", 2, 3, ResolveCypherSubstring},
      {"cypher_left", 2, 2, ResolveCypherEnd<true>},
      {"cypher_right", 2, 2, ResolveCypherEnd<false>},
      {"cypher_trim", 1, 2, ResolveCypherTrim<true, true>},
      {"cypher_ltrim", 1, 2, ResolveCypherTrim<true, false>},
      {"cypher_rtrim", 1, 2, ResolveCypherTrim<false, true>},
      {"cypher_round", 1, 2, ResolveCypherRound},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
