// The fields of Cypher's dates, times and durations, as in `d.year`.

#include <string>

#include "base/text.h"
#include "expr/functions/cypher_temporal.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"

namespace skipstone::expr {
namespace {

using types::CivilDateOf;
using types::Interval;
using types::IsoWeekDateOf;
using types::kNanosPerSecond;

// A duration's seconds are rounded down, so that their fraction is never negative.
int64_t NanosOfSecond(Interval d) {
  return (d.nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond;
}
int64_t WholeSeconds(Interval d) {
  return d.nanos / kNanosPerSecond - (d.nanos % kNanosPerSecond < 0 ? 1 : 0);
}

struct DurationField {
  std::string_view name;
  int64_t (*get)(Interval);
};

constexpr DurationField kDurationFields[] = {
    {"years", [](Interval d) -> int64_t { return d.months / 12; }},
    {"quarters", [](Interval d) -> int64_t { return d.months / 3; }},
    {"months", [](Interval d) -> int64_t { return d.months; }},
    {"weeks", [](Interval d) -> int64_t { return d.days / 7; }},
    {"days", [](Interval d) -> int64_t { return d.days; }},
    {"hours", [](Interval d) { return WholeSeconds(d) / 3'600; }},
    {"minutes", [](Interval d) { return WholeSeconds(d) / 60; }},
    {"seconds", WholeSeconds},
    {"milliseconds",
     [](Interval d) { return WholeSeconds(d) * 1'000 + NanosOfSecond(d) / 1'000'000; }},
    {"microseconds",
     [](Interval d) { return WholeSeconds(d) * 1'000'000 + NanosOfSecond(d) / 1'000; }},
    {"nanoseconds", [](Interval d) { return d.nanos; }},
    {"quartersOfYear", [](Interval d) -> int64_t { return d.months / 3 % 4; }},
    {"monthsOfQuarter", [](Interval d) -> int64_t { return d.months % 3; }},
    {"monthsOfYear", [](Interval d) -> int64_t { return d.months % 12; }},
    {"daysOfWeek", [](Interval d) -> int64_t { return d.days % 7; }},
    {"minutesOfHour", [](Interval d) { return WholeSeconds(d) / 60 % 60; }},
    {"secondsOfMinute", [](Interval d) { return WholeSeconds(d) % 60; }},
    {"millisecondsOfSecond", [](Interval d) { return NanosOfSecond(d) / 1'000'000; }},
    {"microsecondsOfSecond", [](Interval d) { return NanosOfSecond(d) / 1'000; }},
    {"nanosecondsOfSecond", NanosOfSecond},
};

enum class FieldOf : uint8_t { kDate, kTime, kZone, kInstant };

struct TemporalField {
  std::string_view name;
  FieldOf of;
  int64_t (*get)(Temporal);  // Null for text.
};

// The day's number since the start of its run of `months`.
int64_t DayWithin(Temporal t, int64_t months) {
  const types::CivilDate date = CivilDateOf(t.days);
  return t.days - types::DaysSince1970({date.year, (date.month - 1) / months * months + 1}) + 1;
}

int64_t SinceEpochIn(Temporal t, int64_t unit) {
  return static_cast<int64_t>(types::FloorQuotient(t.utc_nanos(), unit));
}

constexpr TemporalField kTemporalFields[] = {
    {"year", FieldOf::kDate, [](Temporal t) { return CivilDateOf(t.days).year; }},
    {"quarter", FieldOf::kDate, [](Temporal t) { return (CivilDateOf(t.days).month + 2) / 3; }},
    {"month", FieldOf::kDate, [](Temporal t) { return CivilDateOf(t.days).month; }},
    {"day", FieldOf::kDate, [](Temporal t) { return CivilDateOf(t.days).day; }},
    {"week", FieldOf::kDate, [](Temporal t) { return IsoWeekDateOf(t.days).week; }},
    {"weekYear", FieldOf::kDate, [](Temporal t) { return IsoWeekDateOf(t.days).year; }},
    {"weekDay", FieldOf::kDate, [](Temporal t) { return IsoWeekDateOf(t.days).day; }},
    {"dayOfWeek", FieldOf::kDate, [](Temporal t) { return IsoWeekDateOf(t.days).day; }},
    {"ordinalDay", FieldOf::kDate, [](Temporal t) { return DayWithin(t, 12); }},
    {"dayOfQuarter", FieldOf::kDate, [](Temporal t) { return DayWithin(t, 3); }},
    {"quarterDay", FieldOf::kDate, [](Temporal t) { return DayWithin(t, 3); }},
    {"hour", FieldOf::kTime, [](Temporal t) { return t.nanos / types::kNanosPerHour; }},
    {"minute", FieldOf::kTime, [](Temporal t) { return t.nanos / types::kNanosPerMinute % 60; }},
    {"second", FieldOf::kTime, [](Temporal t) { return t.nanos / kNanosPerSecond % 60; }},
    {"millisecond", FieldOf::kTime,
     [](Temporal t) { return t.nanos % kNanosPerSecond / 1'000'000; }},
    {"microsecond", FieldOf::kTime, [](Temporal t) { return t.nanos % kNanosPerSecond / 1'000; }},
    {"nanosecond", FieldOf::kTime, [](Temporal t) { return t.nanos % kNanosPerSecond; }},
    {"timezone", FieldOf::kZone, nullptr},
    {"offset", FieldOf::kZone, nullptr},
    {"offsetMinutes", FieldOf::kZone, [](Temporal t) { return t.offset / 60; }},
    {"offsetSeconds", FieldOf::kZone, [](Temporal t) { return t.offset; }},
    {"epochSeconds", FieldOf::kInstant,
     [](Temporal t) { return SinceEpochIn(t, kNanosPerSecond); }},
    {"epochMillis", FieldOf::kInstant, [](Temporal t) { return SinceEpochIn(t, 1'000'000); }},
};

bool HasField(const TemporalType& type, FieldOf of) {
  if (of == FieldOf::kDate) return type.has_date();
  if (of == FieldOf::kTime) return type.has_time();
  return type.has_zone() && (of == FieldOf::kZone || type.has_date());
}

Overload FieldOfTemporals(const TemporalType& type, const TemporalField& field) {
  const auto kernel = [type, &field](Args in, int64_t rows) {
    TemporalType own = type;
    const Cells keys(in[0]);
    if (field.get != nullptr) {
      return MapFixed(arrow::int64(), in, rows, [&](int64_t row, FixedWriter& out) -> Status {
        ARROW_ASSIGN_OR_RAISE(const Temporal value, own.Read(keys.Key(row)));
        out.SetKey(row, field.get(value));
        return Status::OK();
      });
    }
    return MapText(in, rows, [&](int64_t row, BytesWriter& out) -> Status {
      ARROW_ASSIGN_OR_RAISE(const Temporal value, own.Read(keys.Key(row)));
      const bool by_name = own.zone.is_named() && field.name == "timezone";
      out.Append(by_name ? own.zone.name() : OffsetText(value.offset));
      return Status::OK();
    });
  };
  return {.type = field.get != nullptr ? arrow::int64() : arrow::utf8(),
          .kernel = kernel,
          .can_fail = type.zone.is_named(),
          .monotony =
              field.name == "year" && !type.zone.is_named() ? Monotony::kRising : Monotony::kNone};
}

Result<Overload> ResolveTemporalField(const BoundExprs& args) {
  const auto name = ConstantText(*args[1]);
  if (!name || !IsCypherTemporal(*args[0]->type)) return Overload();
  ARROW_ASSIGN_OR_RAISE(const auto type, TemporalType::Of(*args[0]->type));
  for (const TemporalField& field : kTemporalFields) {
    if (type && SameIgnoringCase(*name, field.name) && HasField(*type, field.of)) {
      return FieldOfTemporals(*type, field);
    }
  }
  for (const DurationField& field : kDurationFields) {
    if (type || !SameIgnoringCase(*name, field.name)) continue;
    const auto kernel = [&field](Args in, int64_t rows) {
      const Stored<Interval> durations(in[0]);
      return MapAll(arrow::int64(), in, rows,
                    [&](int64_t row) { return field.get(durations[row]); });
    };
    return Overload{
        .type = arrow::int64(), .casts = {arrow::month_day_nano_interval()}, .kernel = kernel};
  }
  return BadValue(type ? "this kind of date or time" : "a duration", " has no field ",
                  QuoteExcerpt(*name, '"'));
}

}  // namespace

std::span<const Function> CypherFieldFunctions() {
  static constexpr Function kFunctions[] = {{"cypher_temporal_field", 2, 2, ResolveTemporalField}};
  return kFunctions;
}

}  // namespace skipstone::expr
