#include "expr/functions/time_arithmetic.h"

#include <arrow/type_traits.h>

#include <cmath>
#include <optional>
#include <utility>

#include "expr/functions/kernel.h"
#include "expr/functions/signature.h"
#include "types/calendar.h"
#include "types/numbers.h"
#include "types/type_names.h"

namespace skipstone::expr {
namespace {

using types::Interval;
using types::kMicrosPerDay;

// `compute(row)` gives an optional<Interval>, which is empty on overflow.
template <typename Compute>
Result<ArrayPtr> MapIntervals(Args args, int64_t rows, const Compute& compute) {
  const TypePtr type = arrow::month_day_nano_interval();
  return MapFixed(type, args, rows, [&](int64_t row, FixedWriter& out) {
    const std::optional<Interval> result = compute(row);
    if (!result) return Overflow(*type);
    out.values<Interval>()[row] = *result;
    return Status::OK();
  });
}

// Moves each instant to `move(ticks, row)`. An infinite one stays.
template <typename Move>
Result<ArrayPtr> MapInstants(Args args, int64_t rows, const Move& move) {
  const TypePtr& type = args[0].type();
  const Cells instants(args[0]);
  const types::KeyRange range = types::FiniteKeysOf(*type);
  return MapFixed(type, args, rows, [&](int64_t row, FixedWriter& out) {
    Int128 ticks = instants.Key(row);
    if (ticks != range.highest + 1 && ticks != range.lowest - 1) {
      ticks = move(static_cast<int64_t>(ticks), row);
      if (!range.Holds(ticks)) return Overflow(*type);
    }
    out.SetKey(row, ticks);
    return Status::OK();
  });
}

Overload ShiftByInterval(const BoundExprs& args, int64_t sign) {
  const bool has_zone = ValueKindOf(*args[0]) == types::ValueKind::kTimestampTz;
  const auto kernel = [sign, has_zone](Args in, int64_t rows) {
    const Stored<Interval> intervals(in[1]);
    return MapInstants(in, rows, [&](int64_t micros, int64_t row) {
      const Interval by = intervals[row];
      const Int128 moved =
          micros + Int128{sign} * by.days * kMicrosPerDay + sign * (by.nanos / 1000);
      if (by.months == 0) return moved;
      // Going back in a zone, DuckDB takes the time of day before the months. Days come after them.
      const bool time_first =
          has_zone && (sign * by.months < 0 || sign * by.days < 0 || Int128{sign} * by.nanos < 0);
      const Int128 start = Int128{micros} + (time_first ? sign * (by.nanos / 1000) : 0);
      const auto day = static_cast<int64_t>(types::FloorQuotient(start, kMicrosPerDay));
      return moved + Int128{types::AddMonths(day, sign * by.months) - day} * kMicrosPerDay;
    });
  };
  // A month after noon on January 30 is later than a month after dawn on the 31st.
  const bool keeps_order =
      ValueKindOf(*args[0]) == types::ValueKind::kDate ||
      (args[1]->is_constant() && args[1]->type->id() == arrow::Type::DURATION) ||
      (args[1]->is_constant() && IsInterval(*args[1]->type) &&
       args[1]->value->GetValues<Interval>(1)->months == 0);
  const TypePtr& type = TimestampFor(*args[0]->type);
  return Taking(
      args, {type, arrow::month_day_nano_interval()},
      {.type = type,
       .kernel = kernel,
       .can_fail = true,
       .monotony = args[1]->is_constant() && keeps_order ? Monotony::kRising : Monotony::kNone});
}

// By days if it is a date, and else by a time of day.
Overload ShiftByTicks(const BoundExprs& args, const TypePtr& type, const TypePtr& by,
                      int64_t sign) {
  const auto kernel = [sign](Args in, int64_t rows) {
    const Cells ticks(in[1]);
    return MapInstants(in, rows,
                       [&](int64_t from, int64_t row) { return from + sign * ticks.Key(row); });
  };
  const bool falls = sign < 0 && args[0]->is_constant();
  return Taking(args, {type, by},
                {.type = type,
                 .kernel = kernel,
                 .can_fail = true,
                 .monotony = falls ? Monotony::kFalling : Monotony::kRising});
}

Overload ShiftTimeOfDay(const BoundExprs& args, int64_t sign) {
  const auto kernel = [sign](Args in, int64_t rows) {
    const Stored<int64_t> times(in[0]);
    const Stored<Interval> intervals(in[1]);
    return MapAll(in[0].type(), in, rows, [&](int64_t row) {
      const int64_t micros = times[row] % kMicrosPerDay + sign * (intervals[row].nanos / 1000);
      return (micros % kMicrosPerDay + kMicrosPerDay) % kMicrosPerDay;
    });
  };
  const TypePtr type = types::FindTypeName("time");
  return Taking(args, {type, arrow::month_day_nano_interval()}, {.type = type, .kernel = kernel});
}

Overload SubtractDates(const BoundExprs& args) {
  const auto kernel = [](Args in, int64_t rows) {
    const Stored<int32_t> a(in[0]);
    const Stored<int32_t> b(in[1]);
    return MapAll(arrow::int64(), in, rows, [&](int64_t row) { return int64_t{a[row]} - b[row]; });
  };
  return Taking(args, {arrow::date32()},
                {.type = arrow::int64(),
                 .kernel = kernel,
                 .monotony = args[0]->is_constant() ? Monotony::kFalling : Monotony::kRising});
}

Result<ArrayPtr> SubtractTimestamps(Args args, int64_t rows) {
  const Stored<int64_t> a(args[0]);
  const Stored<int64_t> b(args[1]);
  return MapIntervals(args, rows, [&](int64_t row) -> std::optional<Interval> {
    int64_t micros = 0;
    if (types::IsInfinite(a[row], *args[0].type()) || types::IsInfinite(b[row], *args[1].type()) ||
        __builtin_sub_overflow(a[row], b[row], &micros)) {
      return std::nullopt;
    }
    return Interval::Of(0, micros / kMicrosPerDay, micros % kMicrosPerDay * 1000);
  });
}

Overload GivingInterval(Kernel kernel) {
  return {.type = arrow::month_day_nano_interval(), .kernel = std::move(kernel), .can_fail = true};
}

Overload SumIntervals(const BoundExprs& args, Int128 sign) {
  const auto kernel = [sign](Args in, int64_t rows) {
    const Stored<Interval> a(in[0]);
    const Stored<Interval> b(in[1]);
    return MapIntervals(in, rows, [&](int64_t row) {
      return Interval::Of(a[row].months + sign * b[row].months, a[row].days + sign * b[row].days,
                          a[row].nanos + sign * b[row].nanos);
    });
  };
  return Taking(args, {arrow::month_day_nano_interval()}, GivingInterval(kernel));
}

// As in PostgreSQL and DuckDB, a fraction of a month becomes days, and one of a day becomes time.
std::optional<Interval> ScaleInterval(Interval value, double factor, bool divide) {
  const auto scaled = [&](auto part) {
    return divide ? static_cast<double>(part) / factor : static_cast<double>(part) * factor;
  };
  const auto to_millionths = [](double x) { return std::nearbyint(x * 1e6) / 1e6; };
  const double months = std::trunc(scaled(value.months));
  double days = std::trunc(scaled(value.days));
  const double spare_days = to_millionths((scaled(value.months) - months) * 30);
  double seconds =
      to_millionths((scaled(value.days) - days + spare_days - std::trunc(spare_days)) * 86'400);
  days += std::trunc(spare_days) + std::trunc(seconds / 86'400);
  seconds -= std::trunc(seconds / 86'400) * 86'400;
  const int64_t given_micros = value.nanos / 1000;
  const double micros = std::nearbyint(scaled(given_micros) + seconds * 1e6);
  if (!(std::abs(months) + std::abs(days) + std::abs(micros) < 0x1p63)) return std::nullopt;
  return Interval::Of(static_cast<int64_t>(months), static_cast<int64_t>(days),
                      Int128{static_cast<int64_t>(micros)} * 1000);
}

}  // namespace

Result<Overload> ResolveTimeSum(const BoundExprs& args, bool subtract) {
  using enum types::ValueKind;
  const int64_t sign = subtract ? -1 : 1;
  const types::ValueKind a = ValueKindOf(*args[0]);
  const types::ValueKind b = ValueKindOf(*args[1]);
  const bool is_text = b == kString && args[1]->adapts;
  if (!subtract && !types::IsInstant(a) && (types::IsInstant(b) || (b == kTime && a != kTime))) {
    return SameAs(MakeCall("add", {args[1], args[0]}));
  }
  if (IsInterval(*args[0]->type)) return SumIntervals(args, sign);
  if (a == kTime) return ShiftTimeOfDay(args, sign);
  if (!types::IsInstant(a)) return Overload();
  if (subtract && types::IsInstant(b)) {
    if (a == kDate && b == kDate) return SubtractDates(args);
    Overload overload = GivingInterval(SubtractTimestamps);
    overload.monotony = args[0]->is_constant() ? Monotony::kFalling : Monotony::kRising;
    return Taking(args, {TimestampFor(*args[0]->type)}, std::move(overload));
  }
  if (a == kDate && (IsInteger(*args[1]->type) || b == kNull)) {
    return ShiftByTicks(args, arrow::date32(), arrow::int64(), sign);
  }
  if (a == kDate && b == kTime && !subtract) {
    return ShiftByTicks(args, TimestampFor(*args[0]->type), types::FindTypeName("time"), sign);
  }
  // A string could be an instant or an interval.
  return is_text && (subtract || a == kDate) ? Overload() : ShiftByInterval(args, sign);
}

Result<Overload> ResolveTimeProduct(const BoundExprs& args, bool divide) {
  if (!divide && IsNumber(*args[0]->type) && IsInterval(*args[1]->type)) {
    return SameAs(MakeCall("multiply", {args[1], args[0]}));
  }
  if (!IsInterval(*args[0]->type)) return Overload();
  const TypePtr interval = arrow::month_day_nano_interval();
  if (!divide && IsInteger(*args[1]->type)) {
    const auto kernel = [](Args in, int64_t rows) {
      const Stored<Interval> a(in[0]);
      const Stored<int64_t> b(in[1]);
      return MapIntervals(in, rows, [&](int64_t row) {
        const Int128 times = b[row];
        return Interval::Of(a[row].months * times, a[row].days * times, a[row].nanos * times);
      });
    };
    return Taking(args, {interval, arrow::int64()}, GivingInterval(kernel));
  }
  const auto kernel = [divide](Args in, int64_t rows) {
    const Stored<Interval> a(in[0]);
    const Stored<double> b(in[1]);
    const TypePtr& type = in[0].type();
    return MapFixed(type, in, rows, [&](int64_t row, FixedWriter& out) {
      const auto result = ScaleInterval(a[row], b[row], divide);
      if (!result && (!divide || b[row] != 0)) return Overflow(*type);
      result ? void(out.values<Interval>()[row] = *result) : out.SetNull(row);
      return Status::OK();
    });
  };
  return Taking(args, {interval, arrow::float64()}, GivingInterval(kernel));
}

}  // namespace skipstone::expr
