#include "sources/ducklake/write/sql_scalar.h"

#include <arrow/array/array_primitive.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/text.h"
#include "sources/ducklake/text/cast_text.h"
#include "sources/ducklake/text/value_text.h"

namespace skipstone::ducklake {
namespace {

using arrow::TimeUnit;

// REQUIRES: it is not null, and `Value` is that of its domain.
template <typename Value>
Value NumberIn(const SqlScalar& scalar) {
  std::string scratch;
  return std::get<Value>(*ParseValue(*scalar.text, *scalar.type, BlobText::kEscaped, scratch));
}

Result<SqlScalar> ScalarOf(const types::ValueView& value, const TypePtr& type) {
  return SqlScalar{arrow::utf8(), FormatValue(value, *type, BlobText::kEscaped)}.CastTo(type);
}

bool IsInterval(const SqlScalar& scalar) {
  return scalar.type->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO;
}

// A day that the new month lacks becomes its last.
Result<int64_t> AddMonths(int64_t days, int64_t months) {
  namespace chrono = std::chrono;
  const CivilDate date = CivilDateOf(days);
  if (std::abs(date.year) > 10'000 || std::abs(months) > 120'000) {
    return Status::Invalid("a date is out of range");
  }
  const auto month =
      chrono::year(date.year) / static_cast<int>(date.month) + chrono::months(months);
  const auto day = std::min(chrono::day(date.day), (month / chrono::last).day());
  return chrono::sys_days(month / day).time_since_epoch().count();
}

Result<SqlScalar> Shift(const SqlScalar& instant, int sign, const SqlScalar& interval) {
  const bool has_zone = types::ValueTypeOf(*instant.type).kind == types::ValueKind::kTimestampTz;
  const TypePtr type = arrow::timestamp(TimeUnit::MICRO, has_zone ? "UTC" : "");
  ARROW_ASSIGN_OR_RAISE(SqlScalar start, instant.CastTo(type));
  const auto micros = NumberIn<types::Int128>(start);
  if (IsInfinite(micros, *type)) return start;
  ARROW_ASSIGN_OR_RAISE(const auto parsed, ParseConstant(*interval.text, interval.type));
  const auto step = static_cast<const arrow::MonthDayNanoIntervalArray&>(*parsed).Value(0);
  constexpr types::Int128 kMicrosPerDay = types::kNanosPerDay / 1000;
  const auto day = static_cast<int64_t>(types::FloorQuotient(micros, kMicrosPerDay));
  ARROW_ASSIGN_OR_RAISE(const int64_t later, AddMonths(day, int64_t{sign} * step.months));
  const int64_t days = later - day + (int64_t{sign} * step.days);
  return ScalarOf(micros + (days * kMicrosPerDay) + (sign * (step.nanoseconds / 1000)), type);
}

Result<SqlScalar> OnFloats(char symbol, const SqlScalar& left, const SqlScalar& right) {
  ARROW_ASSIGN_OR_RAISE(const SqlScalar first, left.CastTo(arrow::float64()));
  ARROW_ASSIGN_OR_RAISE(const SqlScalar second, right.CastTo(arrow::float64()));
  const auto a = NumberIn<double>(first);
  const auto b = NumberIn<double>(second);
  return ScalarOf(symbol == '+'   ? a + b
                  : symbol == '-' ? a - b
                  : symbol == '*' ? a * b
                                  : a / b,
                  arrow::float64());
}

Result<SqlScalar> OnExactNumbers(char symbol, const SqlScalar& left, const SqlScalar& right) {
  const int left_scale = types::ValueTypeOf(*left.type).scale;
  const int right_scale = types::ValueTypeOf(*right.type).scale;
  const int scale = symbol == '*' ? left_scale + right_scale : std::max(left_scale, right_scale);
  Status too_long = Status::Invalid("a result has too many digits");
  if (scale >= 38) return too_long;
  const TypePtr type = arrow::decimal128(38, scale);
  types::Int128 result = 0;
  if (symbol == '*') {
    if (__builtin_mul_overflow(NumberIn<types::Int128>(left), NumberIn<types::Int128>(right),
                               &result))
      return too_long;
    return ScalarOf(result, type);
  }
  ARROW_ASSIGN_OR_RAISE(const SqlScalar first, left.CastTo(type));
  ARROW_ASSIGN_OR_RAISE(const SqlScalar second, right.CastTo(type));
  if (__builtin_add_overflow(NumberIn<types::Int128>(first),
                             (symbol == '+' ? 1 : -1) * NumberIn<types::Int128>(second), &result)) {
    return too_long;
  }
  return ScalarOf(result, type);
}

}  // namespace

Result<SqlScalar> SqlScalar::CastTo(const TypePtr& to) const {
  if (!text || type->Equals(*to)) return SqlScalar{to, text};
  const types::ValueType source = types::ValueTypeOf(*type);
  const types::ValueType target = types::ValueTypeOf(*to);
  std::optional<std::string> given;
  if (source.kind == types::ValueKind::kBoolean && types::IsNumeric(target.kind)) {
    given = *text == "true" ? "1" : "0";
  } else if (types::IsNumeric(source.kind) && target.kind == types::ValueKind::kBoolean) {
    given = text->find_first_not_of("-0.") == std::string::npos ? "0" : "1";
  } else if (types::IsFloating(source.kind) && arrow::is_integer(to->id())) {
    given = FormatValue(std::nearbyint(NumberIn<double>(*this)), *arrow::float64(), BlobText::kRaw);
  } else if (types::IsFloating(source.kind) && types::IsFloating(target.kind)) {
    given = FormatValue(NumberIn<double>(*this), *to, BlobText::kRaw);
  } else if (types::IsInstant(source.kind) && target.kind == types::ValueKind::kTime) {
    given = text->substr(text->rfind(' ') + 1);
  } else if (source.kind == types::ValueKind::kString || source.kind == target.kind ||
             (to->id() == arrow::Type::STRING && !IsInterval(*this)) ||
             (types::IsNumeric(source.kind) && types::IsNumeric(target.kind)) ||
             (types::IsInstant(source.kind) && types::IsInstant(target.kind))) {
    given = text;
  }
  if (auto cast = given ? CastText(*given, *to) : std::nullopt)
    return SqlScalar{to, std::move(cast)};
  return Status::Invalid(QuoteExcerpt(*text, '\''), " cannot be cast from ", *type, " to ", *to);
}

Result<SqlScalar> SqlScalar::Apply(std::string_view symbol, const SqlScalar& right) const {
  if (!text || !right.text) return SqlScalar{arrow::utf8()};
  const types::ValueKind first = types::ValueTypeOf(*type).kind;
  const types::ValueKind second = types::ValueTypeOf(*right.type).kind;
  const int sign = symbol == "+" ? 1 : symbol == "-" ? -1 : 0;
  const auto is_number = [](types::ValueKind kind) {
    return kind == types::ValueKind::kExact || kind == types::ValueKind::kDouble;
  };
  if (symbol == "||") {
    if (first != types::ValueKind::kBlob && second != types::ValueKind::kBlob &&
        !IsInterval(*this) && !IsInterval(right)) {
      return SqlScalar{arrow::utf8(), *text + *right.text};
    }
  } else if (is_number(first) && is_number(second)) {
    return symbol == "/" || types::IsFloating(first) || types::IsFloating(second)
               ? OnFloats(symbol[0], *this, right)
               : OnExactNumbers(symbol[0], *this, right);
  } else if (sign != 0 && types::IsInstant(first) && IsInterval(right)) {
    return Shift(*this, sign, right);
  } else if (sign != 0 && first == types::ValueKind::kDate && second == types::ValueKind::kExact) {
    ARROW_ASSIGN_OR_RAISE(const SqlScalar days, right.CastTo(arrow::int32()));
    const auto start = NumberIn<types::Int128>(*this);
    if (IsInfinite(start, *type)) return *this;
    return ScalarOf(start + (sign * NumberIn<types::Int128>(days)), type);
  }
  return Status::Invalid(symbol, " is not supported between ", *type, " and ", *right.type);
}

}  // namespace skipstone::ducklake
