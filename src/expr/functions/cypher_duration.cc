// Cypher's durations: making them, adding them to dates and times, and measuring them.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/functions/cypher_temporal.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"
#include "expr/functions/time_arithmetic.h"
#include "types/time_text.h"

namespace skipstone::expr {
namespace {

using types::Interval;

// `compute(row)` gives a Result of an optional duration, which is empty if Arrow cannot hold it.
template <typename Compute>
Result<ArrayPtr> MapDurations(Args args, int64_t rows, const Compute& compute) {
  const auto write = [&](int64_t row, FixedWriter& out) -> Status {
    const Result<std::optional<Interval>> duration = compute(row);
    ARROW_RETURN_NOT_OK(duration.status());
    if (!*duration) return BadValue("so long a duration is not supported");
    out.values<Interval>()[row] = **duration;
    return Status::OK();
  };
  return MapFixed(arrow::month_day_nano_interval(), args, rows, write);
}

Overload GivingDuration(Kernel kernel) {
  return {.type = arrow::month_day_nano_interval(), .kernel = std::move(kernel), .can_fail = true};
}

// Beyond any duration if `nanos` is not finite.
Int128 WholeNanos(double nanos) {
  return std::abs(nanos) < 0x1p100 ? static_cast<Int128>(nanos) : Int128{1} << 100;
}

Result<ArrayPtr> ReadDurations(Args args, int64_t rows) {
  const Cells texts(args[0]);
  return MapDurations(args, rows, [&](int64_t row) -> Result<std::optional<Interval>> {
    if (const auto duration = ParseDuration(texts.Bytes(row))) return duration;
    return BadValue(QuoteExcerpt(texts.Bytes(row), '\''), " is not a duration such as 'P1DT2H'");
  });
}

Result<Overload> ResolveDuration(const BoundExprs& args) {
  if (args.size() == 1 && IsText(*args[0])) return GivingDuration(ReadDurations);
  if (args.size() == 1 && (IsUntypedNull(*args[0]) || IsInterval(*args[0]->type)))
    return SameAs(args[0]);
  ARROW_ASSIGN_OR_RAISE(BoundExprs entries, MapEntriesOf(args));
  std::vector<Interval> units;
  for (size_t i = 0; i < entries.size(); i += 2) {
    const std::string_view key = *ConstantText(*entries[i]);
    const auto unit =
        key.size() > 3 && key.ends_with('s') ? types::FindTimeUnit(key) : std::nullopt;
    if (!unit) return BadValue("a duration has no part ", QuoteExcerpt(key, '"'));
    units.push_back(*unit);
    BoundExprPtr& amount = entries[i + 1];
    if (IsUntypedNull(*amount)) return SameAs(amount);
    if (!IsNumber(*amount->type)) return BadValue("the ", key, " of a duration must be a number");
    ARROW_ASSIGN_OR_RAISE(
        amount, MakeCast(amount, IsInteger(*amount->type) ? arrow::int64() : arrow::float64()));
  }
  const auto kernel = [units](Args in, int64_t rows) {
    const std::vector<Cells> cells(in.begin(), in.end());
    return MapDurations(in, rows, [&](int64_t row) {
      double months = 0;
      double days = 0;
      Int128 nanos = 0;
      for (size_t i = 0; i < units.size(); ++i) {
        const Int128 key = cells[2 * i + 1].Key(row);
        const bool is_whole = in[2 * i + 1].type()->id() == arrow::Type::INT64;
        const double amount = is_whole ? static_cast<double>(key) : types::FloatOfKey(key);
        months += amount * units[i].months;
        days += amount * units[i].days;
        nanos += is_whole ? key * units[i].nanos
                          : WholeNanos(std::round(amount * static_cast<double>(units[i].nanos)));
      }
      return DurationOf(months, days, nanos);
    });
  };
  return SameAs(MakeCall("cypher_duration", std::move(entries), GivingDuration(kernel)));
}

// Months and days move the calendar, and the rest moves the instant.
Result<Temporal> AddToTemporal(Temporal value, TemporalType& type, int64_t months, int64_t days,
                               Int128 nanos) {
  if (type.has_date() && (months != 0 || days != 0)) {
    value.days = (months == 0 ? value.days : types::AddMonths(value.days, months)) + days;
    ARROW_ASSIGN_OR_RAISE(value, type.InZone(value));
  }
  if (!type.has_time()) nanos -= nanos % types::kNanosPerDay;
  return type.AtInstant(value.utc_nanos() + nanos);
}

// The whole days from one local time to another, toward zero.
int64_t WholeDaysBetween(const Temporal& from, const Temporal& to) {
  return static_cast<int64_t>((to.local_nanos() - from.local_nanos()) / types::kNanosPerDay);
}

int64_t WholeMonthsBetween(const Temporal& from, const Temporal& to) {
  const auto packed = [](int64_t days) {
    const types::CivilDate date = types::CivilDateOf(days);
    return (date.year * 12 + date.month) * 32 + date.day;
  };
  return (packed(from.days + WholeDaysBetween(from, to)) - packed(from.days)) / 32;
}

// Each of the two takes the date and the zone that it lacks from the other.
struct Between {
  Result<std::optional<Interval>> Measure(Int128 from_key, Int128 to_key) {
    ARROW_ASSIGN_OR_RAISE(Temporal from, from_type.Read(from_key));
    ARROW_ASSIGN_OR_RAISE(Temporal to, to_type.Read(to_key));
    if (!from_type.has_date()) from.days = to.days;
    if (!to_type.has_date()) to.days = from.days;
    if (!from_type.has_zone()) ARROW_RETURN_NOT_OK(shared.InZone(from).Value(&from));
    if (!to_type.has_zone()) ARROW_RETURN_NOT_OK(shared.InZone(to).Value(&to));
    ARROW_RETURN_NOT_OK(shared.AtInstant(to.utc_nanos()).Value(&to));
    const bool has_dates = from_type.has_date() && to_type.has_date();
    const int64_t months = in_months && has_dates ? WholeMonthsBetween(from, to) : 0;
    ARROW_ASSIGN_OR_RAISE(from, AddToTemporal(from, shared, months, 0, 0));
    const int64_t days = in_days && has_dates ? WholeDaysBetween(from, to) : 0;
    ARROW_ASSIGN_OR_RAISE(from, AddToTemporal(from, shared, 0, days, 0));
    return Interval::Of(months, days, in_seconds ? to.utc_nanos() - from.utc_nanos() : 0);
  }

  bool in_months;
  bool in_days;
  bool in_seconds;
  TemporalType from_type;
  TemporalType to_type;
  TemporalType shared;
};

Result<Overload> DurationBetween(const BoundExprs& args, Between between) {
  ARROW_ASSIGN_OR_RAISE(const auto from, TemporalType::Of(*args[0]->type));
  ARROW_ASSIGN_OR_RAISE(const auto to, TemporalType::Of(*args[1]->type));
  if (!from || !to) return Overload();
  between.from_type = *from;
  between.to_type = *to;
  between.shared = {.kind = TemporalKind::kDateTime,
                    .zone = from->has_zone() ? from->zone : to->zone};
  return GivingDuration([between](Args in, int64_t rows) {
    Between own = between;
    const Cells starts(in[0]);
    const Cells ends(in[1]);
    return MapDurations(in, rows,
                        [&](int64_t row) { return own.Measure(starts.Key(row), ends.Key(row)); });
  });
}

template <bool kMonths, bool kDays, bool kSeconds>
Result<Overload> ResolveBetween(const BoundExprs& args) {
  return DurationBetween(args, {kMonths, kDays, kSeconds});
}

}  // namespace

Result<Overload> ResolveTemporalSum(const BoundExprs& args, bool subtract) {
  if (IsInterval(*args[0]->type)) {
    if (IsInterval(*args[1]->type)) return ResolveTimeSum(args, subtract);
    const bool swaps = !subtract && IsCypherTemporal(*args[1]->type);
    return swaps ? SameAs(MakeCall("cypher_add", {args[1], args[0]})) : Overload();
  }
  ARROW_ASSIGN_OR_RAISE(const auto given, TemporalType::Of(*args[0]->type));
  if (!given || !IsInterval(*args[1]->type)) return Overload();
  std::optional<Interval> fixed;
  if (args[1]->is_constant() && args[1]->type->id() != arrow::Type::DURATION) {
    fixed = Stored<Interval>(Vector::Flat(args[1]->value))[0];
  }
  TemporalType result = *given;
  const bool is_fine =
      given->tick_nanos == 1 || !given->has_date() || (fixed && fixed->nanos % 1'000 != 0);
  result.tick_nanos = is_fine ? 1 : 1'000;
  ARROW_ASSIGN_OR_RAISE(const TypePtr type, result.ToArrow());
  const auto kernel = [=, sign = int64_t{subtract ? -1 : 1}](Args in, int64_t rows) {
    TemporalType own = *given;
    const Cells starts(in[0]);
    const Stored<Interval> durations(in[1]);
    return MapFixed(type, in, rows, [&](int64_t row, FixedWriter& out) -> Status {
      const Interval by = durations[row];
      ARROW_ASSIGN_OR_RAISE(Temporal value, own.Read(starts.Key(row)));
      ARROW_ASSIGN_OR_RAISE(value, AddToTemporal(value, own, sign * by.months, sign * by.days,
                                                 Int128{sign} * by.nanos));
      ARROW_ASSIGN_OR_RAISE(const Int128 key, result.KeyOf(value));
      out.SetKey(row, key);
      return Status::OK();
    });
  };
  const bool rises = fixed && given->has_date() && !given->zone.is_named() &&
                     (fixed->months == 0 || !given->has_time());
  return Overload{.type = type,
                  .casts = {nullptr, arrow::month_day_nano_interval()},
                  .kernel = kernel,
                  .can_fail = true,
                  .monotony = rises ? Monotony::kRising : Monotony::kNone};
}

Result<Overload> ResolveDurationProduct(const BoundExprs& args, bool divide) {
  if (!divide && IsNumber(*args[0]->type) && IsInterval(*args[1]->type)) {
    return SameAs(MakeCall("cypher_multiply", {args[1], args[0]}));
  }
  if (!IsInterval(*args[0]->type) || !IsNumber(*args[1]->type)) return Overload();
  if (!divide && IsInteger(*args[1]->type)) return ResolveTimeProduct(args, divide);
  const auto kernel = [divide](Args in, int64_t rows) {
    const Stored<Interval> durations(in[0]);
    const Stored<double> factors(in[1]);
    return MapDurations(in, rows, [&](int64_t row) {
      const auto scaled = [&](int64_t amount) {
        return divide ? static_cast<double>(amount) / factors[row]
                      : static_cast<double>(amount) * factors[row];
      };
      const Interval duration = durations[row];
      const int64_t rest = duration.nanos % types::kNanosPerSecond;
      const double seconds = scaled(duration.nanos / types::kNanosPerSecond);
      return DurationOf(scaled(duration.months), scaled(duration.days),
                        WholeNanos(std::trunc(seconds) * 1e9) +
                            WholeNanos(std::fmod(seconds, 1) * 1e9 + scaled(rest)));
    });
  };
  return Taking(args, {arrow::month_day_nano_interval(), arrow::float64()}, GivingDuration(kernel));
}

std::span<const Function> CypherDurationFunctions() {
  static constexpr Function kFunctions[] = {
      {"cypher_duration", 0, Function::kAny, ResolveDuration},
      {"cypher_duration_between", 2, 2, ResolveBetween<true, true, true>},
      {"cypher_duration_in_months", 2, 2, ResolveBetween<true, false, false>},
      {"cypher_duration_in_days", 2, 2, ResolveBetween<false, true, false>},
      {"cypher_duration_in_seconds", 2, 2, ResolveBetween<false, false, true>},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
