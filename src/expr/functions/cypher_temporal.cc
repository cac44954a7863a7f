#include "expr/functions/cypher_temporal.h"

#include <arrow/extension/opaque.h>

#include <cmath>
#include <utility>

#include "base/text.h"
#include "expr/functions/arrow_kernel.h"
#include "expr/functions/kernel.h"
#include "expr/functions/signature.h"
#include "types/numbers.h"

namespace skipstone::expr {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;
constexpr std::string_view kTimeWithOffsetName = "time with offset";

}  // namespace

bool IsCypherTemporal(const arrow::DataType& type) {
  const types::ValueKind kind = types::ValueTypeOf(type).kind;
  return types::IsInstant(kind) || kind == types::ValueKind::kTime || IsInterval(type);
}

bool IsTimeWithOffset(const arrow::DataType& type) {
  return type.id() == arrow::Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.opaque" &&
         static_cast<const arrow::extension::OpaqueType&>(type).type_name() ==
             kTimeWithOffsetName &&
         types::StorageOf(type).id() == arrow::Type::TIMESTAMP;
}

TimeZone TimeZone::Fixed(int64_t offset_seconds) {
  TimeZone zone;
  zone.offset_ = offset_seconds;
  return zone;
}

Result<TimeZone> TimeZone::Find(std::string_view text) {
  if (text == "UTC") return TimeZone();
  if (const auto offset = ParseOffset(text)) return Fixed(*offset);
  TimeZone zone;
  zone.name_ = text;
  if (!text.empty() && IsAsciiLetter(text[0]) && zone.LookUp(0).ok()) return zone;
  return BadValue("there is no time zone ", QuoteExcerpt(text, '\''));
}

std::string TimeZone::name() const {
  return is_named() ? name_ : offset_ == 0 ? "UTC" : OffsetText(offset_);
}

Result<int64_t> TimeZone::LookUp(int64_t utc_seconds) {
  if (const auto found = known_.find(utc_seconds); found != known_.end()) return found->second;
  ARROW_ASSIGN_OR_RAISE(
      const ArrayPtr instant,
      types::MakeValue(arrow::timestamp(arrow::TimeUnit::SECOND, name_), Int128{utc_seconds}));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr local, CallArrow("local_timestamp", instant));
  return known_[utc_seconds] = local->GetValues<int64_t>(1)[0] - utc_seconds;
}

Result<int64_t> TimeZone::OffsetAt(Int128 utc_nanos) {
  if (!is_named()) return offset_;
  // Arrow reads only the changes that a zone's file lists, and not its rule for later years.
  const Int128 day = types::FloorQuotient(utc_nanos, types::kNanosPerDay);
  if (day < types::DaysSince1970({1}) || day >= types::DaysSince1970({2038})) {
    return BadValue("a named time zone is not supported outside the years 1 to 2037");
  }
  ARROW_ASSIGN_OR_RAISE(const int64_t first, LookUp(static_cast<int64_t>(day) * kSecondsPerDay));
  ARROW_ASSIGN_OR_RAISE(const int64_t next, LookUp(static_cast<int64_t>(day + 1) * kSecondsPerDay));
  if (first == next) return first;
  return LookUp(static_cast<int64_t>(types::FloorQuotient(utc_nanos, types::kNanosPerSecond)));
}

Result<int64_t> TimeZone::OffsetForLocal(Int128 local_nanos) {
  if (!is_named()) return offset_;
  ARROW_ASSIGN_OR_RAISE(const int64_t before, OffsetAt(local_nanos - types::kNanosPerDay));
  ARROW_ASSIGN_OR_RAISE(const int64_t after, OffsetAt(local_nanos + types::kNanosPerDay));
  for (const int64_t offset : {before, after}) {
    ARROW_ASSIGN_OR_RAISE(const int64_t then,
                          OffsetAt(local_nanos - offset * types::kNanosPerSecond));
    if (then == offset) return offset;
  }
  return before;
}

Temporal Temporal::OfLocalNanos(Int128 nanos, int64_t offset) {
  const Int128 days = types::FloorQuotient(nanos, types::kNanosPerDay);
  return {static_cast<int64_t>(days), static_cast<int64_t>(nanos - days * types::kNanosPerDay),
          offset};
}

Result<std::optional<TemporalType>> TemporalType::Of(const arrow::DataType& type) {
  using types::ValueKind;
  if (!IsCypherTemporal(type) || IsInterval(type)) return std::nullopt;
  const types::ValueType traits = types::ValueTypeOf(type);
  TemporalType result{.kind = traits.kind == ValueKind::kDate   ? TemporalKind::kDate
                              : traits.kind == ValueKind::kTime ? TemporalKind::kLocalTime
                                                                : TemporalKind::kLocalDateTime,
                      .tick_nanos = traits.tick_nanos};
  if (traits.kind == ValueKind::kTimestampTz) {
    result.kind = IsTimeWithOffset(type) ? TemporalKind::kTime : TemporalKind::kDateTime;
    const auto& stamp = static_cast<const arrow::TimestampType&>(types::StorageOf(type));
    ARROW_ASSIGN_OR_RAISE(result.zone, TimeZone::Find(stamp.timezone()));
  }
  return result;
}

Result<TypePtr> TemporalType::ToArrow() const {
  const auto unit = tick_nanos == 1 ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
  if (kind == TemporalKind::kDate) return arrow::date32();
  if (kind == TemporalKind::kLocalTime) return arrow::time64(unit);
  TypePtr stamp = arrow::timestamp(unit, has_zone() ? zone.name() : "");
  if (kind == TemporalKind::kTime) {
    if (zone.is_named()) return BadValue("a time in a named zone is not supported; give an offset");
    return arrow::extension::opaque(stamp, std::string(kTimeWithOffsetName), "Cypher");
  }
  if (!zone.is_named() && zone.name().size() > std::string_view("+01:00").size()) {
    return BadValue("a datetime whose offset has seconds is not supported");
  }
  return stamp;
}

Result<Temporal> TemporalType::Read(Int128 key) {
  return has_zone() ? AtInstant(key * tick_nanos) : Temporal::OfLocalNanos(key * tick_nanos);
}

Result<Int128> TemporalType::KeyOf(Temporal value) const {
  if (!has_date()) value.days = 0;
  if (!has_zone()) value.offset = 0;
  const Int128 key = has_time() ? value.utc_nanos() / tick_nanos : value.days;
  const int64_t most = has_time() ? types::kInfiniteTimestamp : types::kInfiniteDate;
  if (key > -most && key < most && (!has_time() || value.nanos % tick_nanos == 0)) return key;
  return BadValue(TemporalText(value, *this),
                  " is not supported: it is too distant, or too fine, for its Arrow type");
}

Result<Temporal> TemporalType::InZone(Temporal local) {
  ARROW_ASSIGN_OR_RAISE(local.offset, zone.OffsetForLocal(local.local_nanos()));
  return zone.is_named() ? AtInstant(local.utc_nanos()) : local;
}

Result<Temporal> TemporalType::AtInstant(Int128 utc_nanos) {
  ARROW_ASSIGN_OR_RAISE(const int64_t offset, zone.OffsetAt(utc_nanos));
  return Temporal::OfLocalNanos(utc_nanos + offset * types::kNanosPerSecond, offset);
}

std::optional<types::Interval> DurationOf(double months, double days, Int128 nanos) {
  constexpr double kNanosPerMonth = 2'629'746e9;
  if (!(std::abs(months) < 0x1p31 && std::abs(days) < 0x1p31)) return std::nullopt;
  const int64_t spare = std::llround(std::fmod(months, 1) * kNanosPerMonth) +
                        std::llround(std::fmod(days, 1) * types::kNanosPerDay);
  return types::Interval::Of(static_cast<int64_t>(months),
                             static_cast<int64_t>(days) + spare / types::kNanosPerDay,
                             nanos + spare % types::kNanosPerDay);
}

Result<BoundExprs> MapEntriesOf(std::span<const BoundExprPtr> args) {
  BoundExprs entries;
  if (args.size() == 1 && args[0]->type->id() == arrow::Type::STRUCT) {
    for (const auto& field : args[0]->type->fields()) {
      ARROW_ASSIGN_OR_RAISE(const BoundExprPtr key, ConstantOf(arrow::utf8(), field->name()));
      entries.push_back(key);
      ARROW_ASSIGN_OR_RAISE(entries.emplace_back(), MakeCall("struct_extract", {args[0], key}));
    }
    return entries;
  }
  for (size_t i = 0; i < args.size(); i += 2) {
    if (!ConstantText(*args[i]) || i + 1 == args.size()) {
      return BadValue("expected a map of the parts of a date, time or duration");
    }
  }
  return BoundExprs(args.begin(), args.end());
}

}  // namespace skipstone::expr
