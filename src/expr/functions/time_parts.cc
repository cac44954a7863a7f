// The parts of dates, times and intervals, such as year() and epoch(). The time zone is always UTC.

#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/moment.h"
#include "expr/functions/signature.h"
#include "types/time_text.h"
#include "types/type_names.h"

namespace skipstone::expr {
namespace {

using types::Interval;

struct TimePart {
  std::string_view names;  // As those of a Function.
  int64_t (*of_moment)(Moment);
  int64_t (*of_interval)(Interval);  // Null if intervals have none.
  bool of_time = false;              // Times of day have it.
  bool rises = false;
};

int64_t YearOf(Moment at) { return at.date().year; }
// There is no century 0: the years 1 to 100 are the first, and 1 BC is in -1.
int64_t EraOf(Moment at, int64_t years) {
  const int64_t year = YearOf(at);
  return year > 0 ? (year - 1) / years + 1 : year / years - 1;
}
int64_t DayOfYear(Moment at) { return at.days - types::DaysSince1970({YearOf(at)}) + 1; }

constexpr int64_t kMicrosPerMinute = 60'000'000;

constexpr TimePart kTimeParts[] = {
    {"year", YearOf, [](Interval i) -> int64_t { return i.months / 12; }, false, true},
    {"month", [](Moment at) { return at.date().month; },
     [](Interval i) -> int64_t { return i.months % 12; }},
    {"day dayofmonth", [](Moment at) { return at.date().day; },
     [](Interval i) -> int64_t { return i.days; }},
    {"quarter", [](Moment at) { return (at.date().month + 2) / 3; },
     [](Interval i) -> int64_t { return i.months % 12 / 3 + 1; }},
    {"decade", [](Moment at) { return YearOf(at) / 10; },
     [](Interval i) -> int64_t { return i.months / 120; }, false, true},
    {"century", [](Moment at) { return EraOf(at, 100); },
     [](Interval i) -> int64_t { return i.months / 1'200; }, false, true},
    {"millennium", [](Moment at) { return EraOf(at, 1'000); },
     [](Interval i) -> int64_t { return i.months / 12'000; }, false, true},
    {"hour", [](Moment at) { return at.micros / (60 * kMicrosPerMinute); },
     [](Interval i) { return i.nanos / types::kNanosPerHour; }, true},
    {"minute", [](Moment at) { return at.micros / kMicrosPerMinute % 60; },
     [](Interval i) { return i.nanos / types::kNanosPerMinute % 60; }, true},
    {"second", [](Moment at) { return at.micros / 1'000'000 % 60; },
     [](Interval i) { return i.nanos / types::kNanosPerSecond % 60; }, true},
    {"millisecond", [](Moment at) { return at.micros / 1'000 % 60'000; },
     [](Interval i) { return i.nanos / 1'000'000 % 60'000; }, true},
    {"microsecond", [](Moment at) { return at.micros % kMicrosPerMinute; },
     [](Interval i) { return i.nanos / 1'000 % kMicrosPerMinute; }, true},
    {"dayofweek weekday dow", [](Moment at) { return at.week_date().day % 7; }, nullptr},
    {"isodow", [](Moment at) { return at.week_date().day; }, nullptr},
    {"dayofyear doy", DayOfYear, nullptr},
    {"week weekofyear", [](Moment at) { return at.week_date().week; }, nullptr},
    {"isoyear", [](Moment at) { return at.week_date().year; }, nullptr, false, true},
};

Overload PartOf(const TimePart& part, const BoundExprs& args) {
  if (IsInterval(*args[0]->type) && part.of_interval != nullptr) {
    const auto kernel = [&part](Args in, int64_t rows) {
      const Stored<Interval> intervals(in[0]);
      return MapAll(arrow::int64(), in, rows,
                    [&](int64_t row) { return part.of_interval(intervals[row]); });
    };
    return Taking(args, {arrow::month_day_nano_interval()},
                  {.type = arrow::int64(), .kernel = kernel});
  }
  const auto kernel = [&part](Args in, int64_t rows) {
    return MapMoments(arrow::int64(), in, rows, [&](Moment at, int64_t row, FixedWriter& out) {
      out.values<int64_t>()[row] = part.of_moment(at);
    });
  };
  return Taking(args, {MomentTypeFor(*args[0], part.of_time)},
                {.type = arrow::int64(),
                 .kernel = kernel,
                 .monotony = part.rises ? Monotony::kRising : Monotony::kNone});
}

template <size_t kIndex>
Result<Overload> ResolvePart(const BoundExprs& args) {
  return PartOf(kTimeParts[kIndex], args);
}

// As in DuckDB, a year has 365.25 days here, and a month 30.
double SecondsOf(Interval length) {
  const int64_t days = int64_t{length.months} / 12 * 365 + length.months % 12 * 30 + length.days;
  const int64_t seconds = days * 86'400 + int64_t{length.months} / 12 * 21'600;
  const int64_t micros = length.nanos / 1000;
  return static_cast<double>(seconds) + static_cast<double>(micros) / 1e6;
}

Result<Overload> ResolveEpoch(const BoundExprs& args) {
  if (IsInterval(*args[0]->type)) {
    const auto kernel = [](Args in, int64_t rows) {
      const Stored<Interval> lengths(in[0]);
      return MapAll(arrow::float64(), in, rows,
                    [&](int64_t row) { return SecondsOf(lengths[row]); });
    };
    return Taking(args, {arrow::month_day_nano_interval()},
                  {.type = arrow::float64(), .kernel = kernel});
  }
  const auto kernel = [](Args in, int64_t rows) {
    return MapMoments(arrow::float64(), in, rows, [](Moment at, int64_t row, FixedWriter& out) {
      out.values<double>()[row] = at.micros == 0 ? static_cast<double>(at.days * 86'400)
                                                 : static_cast<double>(at.total_micros()) / 1e6;
    });
  };
  return Taking(args, {MomentTypeFor(*args[0], /*or_time=*/true)},
                {.type = arrow::float64(), .kernel = kernel, .monotony = Monotony::kRising});
}

// Counts units of `kNanos` since 1970. Of an integer, epoch_ms() makes the timestamp.
template <int64_t kNanos>
Result<Overload> ResolveEpochIn(const BoundExprs& args) {
  const bool is_count = kNanos == 1'000'000 && IsInteger(*args[0]->type);
  const types::ValueType from = types::ValueTypeOf(*args[0]->type);
  if (!is_count && !types::IsInstant(from.kind)) return Overload();
  const TypePtr type = is_count ? types::FindTypeName("timestamp") : arrow::int64();
  const auto kernel = [=](Args in, int64_t rows) {
    const Cells ticks(in[0]);
    return MapFixed(type, in, rows, [&](int64_t row, FixedWriter& out) {
      const Int128 given = ticks.Key(row);
      const Int128 result =
          is_count ? types::SaturatingProduct(given, 1000) : given * from.tick_nanos / kNanos;
      out.SetKey(row, result);
      if (!is_count && types::IsInfinite(given, *in[0].type())) {
        out.SetNull(row);
      } else if (result != static_cast<int64_t>(result)) {
        return Overflow(*type);
      }
      return Status::OK();
    });
  };
  return Overload{.type = type, .kernel = kernel, .can_fail = true, .monotony = Monotony::kRising};
}

Result<Overload> ResolveDatePart(const BoundExprs& args) {
  const auto name = ConstantText(*args[0]);
  if (!name) return BadValue("the part of a date must be a constant string, such as 'year'");
  const Function* const function = FindFunction(*name);
  const auto unit = types::FindTimeUnit(*name);
  for (const TimePart& part : kTimeParts) {
    const std::string_view own = part.names.substr(0, part.names.find(' '));
    if ((function != nullptr && function->name() == own) ||
        (unit && unit == types::FindTimeUnit(own))) {
      return SameAs(MakeCall(own, {args[1]}));
    }
  }
  if (SameIgnoringCase(*name, "epoch")) return SameAs(MakeCall("epoch", {args[1]}));
  return BadValue("a date has no part ", QuoteExcerpt(*name, '\''));
}

template <size_t... kIndices>
constexpr auto TimePartTable(std::index_sequence<kIndices...> /*indices*/) {
  return std::to_array<Function>({
      {kTimeParts[kIndices].names, 1, 1, ResolvePart<kIndices>}...,
      {"epoch", 1, 1, ResolveEpoch},
      {"epoch_ms", 1, 1, ResolveEpochIn<1'000'000>},
      {"epoch_us", 1, 1, ResolveEpochIn<1'000>},
      {"epoch_ns", 1, 1, ResolveEpochIn<1>},
      {"date_part datepart", 2, 2, ResolveDatePart},
  });
}

}  // namespace

std::span<const Function> TimePartFunctions() {
  static constexpr auto kFunctions =
      TimePartTable(std::make_index_sequence<std::size(kTimeParts)>());
  return kFunctions;
}

}  // namespace skipstone::expr
