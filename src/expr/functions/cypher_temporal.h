// Cypher's dates and times, and the Arrow types that hold them. A value's zone is part of its type.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "expr/function.h"
#include "types/calendar.h"

namespace skipstone::expr {

// A date, a time, a timestamp or a duration.
bool IsCypherTemporal(const arrow::DataType& type);
// Arrow has no such type. It is an extension of the timestamp on 1970-01-01, and sorts as that.
bool IsTimeWithOffset(const arrow::DataType& type);

// A fixed offset from UTC, or a zone of the IANA database. For one thread: copy it.
class TimeZone {
 public:
  TimeZone() = default;
  static TimeZone Fixed(int64_t offset_seconds);
  // Reads "Z", "+01:00" or "Europe/Stockholm".
  static Result<TimeZone> Find(std::string_view text);

  bool is_named() const { return !name_.empty(); }
  // As Arrow's types have it.
  std::string name() const;

  // Both give seconds east of UTC. A local time that occurs twice is the earlier instant, and one
  // that is skipped moves forward.
  Result<int64_t> OffsetAt(types::Int128 utc_nanos);
  Result<int64_t> OffsetForLocal(types::Int128 local_nanos);

 private:
  Result<int64_t> LookUp(int64_t utc_seconds);

  std::string name_;
  int64_t offset_ = 0;
  std::unordered_map<int64_t, int64_t> known_;
};

// What a wall clock and a calendar show. A part that the value lacks is zero.
struct Temporal {
  static Temporal OfLocalNanos(types::Int128 nanos, int64_t offset = 0);
  types::Int128 local_nanos() const { return types::Int128{days} * types::kNanosPerDay + nanos; }
  types::Int128 utc_nanos() const { return local_nanos() - offset * types::kNanosPerSecond; }

  int64_t days = 0;    // Since 1970.
  int64_t nanos = 0;   // Since midnight.
  int64_t offset = 0;  // Seconds east of UTC.
};

enum class TemporalKind : uint8_t { kDate, kLocalTime, kTime, kLocalDateTime, kDateTime };

struct TemporalType {
  // Nothing for any other type, durations included.
  static Result<std::optional<TemporalType>> Of(const arrow::DataType& type);
  Result<TypePtr> ToArrow() const;

  bool has_date() const { return kind != TemporalKind::kLocalTime && kind != TemporalKind::kTime; }
  bool has_time() const { return kind != TemporalKind::kDate; }
  bool has_zone() const { return kind == TemporalKind::kTime || kind == TemporalKind::kDateTime; }

  Result<Temporal> Read(types::Int128 key);
  // Drops the parts that the type lacks. An error if the Arrow type cannot hold the rest.
  Result<types::Int128> KeyOf(Temporal value) const;
  // The instant at which the zone's clocks show `local`.
  Result<Temporal> InZone(Temporal local);
  // What the zone's clocks show at an instant.
  Result<Temporal> AtInstant(types::Int128 utc_nanos);

  TemporalKind kind = TemporalKind::kDate;
  int64_t tick_nanos = 1;
  TimeZone zone;
};

// ISO 8601 text, as Cypher writes and reads it.

std::string OffsetText(int64_t seconds);
std::optional<int64_t> ParseOffset(std::string_view text);
std::string TemporalText(const Temporal& value, const TemporalType& type);
std::string DurationText(types::Interval duration);
std::optional<types::Interval> ParseDuration(std::string_view text);

struct ParsedTemporal {
  Temporal local;
  std::optional<int64_t> offset;
  std::string_view zone;  // The name in brackets, if there is one.
};
std::optional<ParsedTemporal> ParseTemporal(std::string_view text, const TemporalType& type);

// A duration of amounts that may have fractions. A fraction of a month counts in average months.
std::optional<types::Interval> DurationOf(double months, double days, types::Int128 nanos);

// The arithmetic operators, where an argument is temporal.
Result<Overload> ResolveTemporalSum(const BoundExprs& args, bool subtract);
Result<Overload> ResolveDurationProduct(const BoundExprs& args, bool divide);

// A map's entries as keys and values in turn, whether `args` are those or one struct.
Result<BoundExprs> MapEntriesOf(std::span<const BoundExprPtr> args);

}  // namespace skipstone::expr
