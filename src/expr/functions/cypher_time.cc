// Cypher's functions that make and truncate dates and times.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/functions/cypher_temporal.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"

namespace skipstone::expr {
namespace {

// What a map can give of a date or time. Each of the date's four ways starts with its larger part.
enum TemporalPart : uint8_t {
  kYearPart,
  kMonthPart,
  kDayPart,
  kWeekPart,
  kDayOfWeekPart,
  kQuarterPart,
  kDayOfQuarterPart,
  kOrdinalDayPart,
  kHourPart,
  kMinutePart,
  kSecondPart,
  kMilliPart,
  kMicroPart,
  kNanoPart,
  kEpochSecondsPart,
  kEpochMillisPart,
  kPartCount,
};
constexpr std::array<std::string_view, kPartCount> kTemporalPartNames = {
    "year",         "month",      "day",          "week",       "dayOfWeek", "quarter",
    "dayOfQuarter", "ordinalDay", "hour",         "minute",     "second",    "millisecond",
    "microsecond",  "nanosecond", "epochSeconds", "epochMillis"};

using TemporalParts = std::array<std::optional<int64_t>, kPartCount>;

// `base` with the parts that are given.
std::optional<int64_t> DayWithParts(int64_t base, const TemporalParts& parts, bool has_base) {
  const types::CivilDate date = types::CivilDateOf(base);
  const int64_t year = parts[kYearPart].value_or(date.year);
  if (std::abs(year) > 999'999'999) return std::nullopt;
  if (parts[kWeekPart] || parts[kDayOfWeekPart]) {
    const types::IsoWeekDate old = has_base ? types::IsoWeekDateOf(base) : types::IsoWeekDate();
    return types::DayOfIsoWeek(parts[kYearPart].value_or(old.year),
                               parts[kWeekPart].value_or(old.week),
                               parts[kDayOfWeekPart].value_or(old.day));
  }
  if (parts[kOrdinalDayPart]) return types::DayOfMonths(year, 1, 12, *parts[kOrdinalDayPart]);
  if (parts[kQuarterPart] || parts[kDayOfQuarterPart]) {
    const int64_t first = (date.month - 1) / 3 * 3 + 1;
    const int64_t day = base - types::DaysSince1970({date.year, first}) + 1;
    const int64_t month =
        parts[kQuarterPart] ? std::clamp<int64_t>(*parts[kQuarterPart], 0, 5) * 3 - 2 : first;
    return types::DayOfMonths(year, month, 3, parts[kDayOfQuarterPart].value_or(day));
  }
  const int64_t month = parts[kMonthPart].value_or(date.month);
  if (month < 1 || month > 12) return std::nullopt;
  const int64_t day = std::min(date.day, types::DaysInMonth(year, month));
  return types::DayOfMonths(year, month, 1, parts[kDayPart].value_or(day));
}

// A part of a second replaces all of its fraction, or adds to what a truncation has left.
std::optional<int64_t> ClockWithParts(int64_t nanos, const TemporalParts& parts, bool truncated) {
  constexpr std::array<int64_t, 7> kUnits = {types::kNanosPerDay,
                                             types::kNanosPerHour,
                                             types::kNanosPerMinute,
                                             types::kNanosPerSecond,
                                             1'000'000,
                                             1'000,
                                             1};
  if (!truncated && (parts[kMilliPart] || parts[kMicroPart] || parts[kNanoPart])) {
    nanos -= nanos % types::kNanosPerSecond;
  }
  for (size_t i = 1, above = 0; i < kUnits.size(); ++i) {
    const std::optional<int64_t>& part = parts[kHourPart + i - 1];
    if (part) {
      if (*part < 0 || *part >= kUnits[above] / kUnits[i]) return std::nullopt;
      nanos += (*part - nanos % kUnits[i - 1] / kUnits[i]) * kUnits[i];
    }
    if (part || kUnits[i] >= types::kNanosPerSecond) above = i;
  }
  return nanos;
}

// The start of the unit in which a value lies.
struct Truncation {
  Temporal operator()(Temporal value) const {
    if (nanos > 0) return {value.days, value.nanos - value.nanos % nanos};
    const types::IsoWeekDate week = types::IsoWeekDateOf(value.days);
    if (months == 0) return {value.days - week.day + 1 - (to_week_year ? (week.week - 1) * 7 : 0)};
    const types::CivilDate date = types::CivilDateOf(value.days);
    const int64_t count = date.year * 12 + date.month - 1;
    const auto start = static_cast<int64_t>(types::FloorQuotient(count, months)) * months;
    return {types::AddMonths(value.days - date.day + 1, start - count)};
  }

  int64_t months = 0;
  int64_t nanos = 0;
  bool to_week_year = false;
};

Result<Truncation> FindTruncation(const BoundExpr& unit) {
  constexpr std::pair<std::string_view, Truncation> kUnits[] = {
      {"millennium", {12'000}},
      {"century", {1'200}},
      {"decade", {120}},
      {"year", {12}},
      {"quarter", {3}},
      {"month", {1}},
      {"weekYear", {0, 0, true}},
      {"week", {}},
      {"day", {0, types::kNanosPerDay}},
      {"hour", {0, types::kNanosPerHour}},
      {"minute", {0, types::kNanosPerMinute}},
      {"second", {0, types::kNanosPerSecond}},
      {"millisecond", {0, 1'000'000}},
      {"microsecond", {0, 1'000}}};
  const auto name = ConstantText(unit);
  if (!name) return BadValue("a unit of truncation that is not a constant string is not supported");
  for (const auto& [known, truncation] : kUnits) {
    if (SameIgnoringCase(*name, known)) return truncation;
  }
  return BadValue("there is no unit ", QuoteExcerpt(*name, '\''));
}

// Makes values from a map's entries, whose keys are known when it is bound.
class TemporalMaker {
 public:
  static Result<Overload> Bind(TemporalKind kind, const BoundExprs& entries,
                               const BoundExprPtr& unit = nullptr,
                               std::optional<Truncation> truncation = {}) {
    TemporalMaker maker;
    maker.type_ = {.kind = kind, .tick_nanos = 1'000};
    maker.truncation_ = truncation;
    for (size_t i = 0; i < entries.size(); i += 2) {
      if (IsUntypedNull(*entries[i + 1])) return SameAs(entries[i + 1]);
      ARROW_RETURN_NOT_OK(maker.AddEntry(*ConstantText(*entries[i]), entries[i + 1]));
    }
    ARROW_RETURN_NOT_OK(maker.Check());
    ARROW_RETURN_NOT_OK(maker.ChooseZone());
    if (!maker.type_.has_date()) maker.type_.tick_nanos = 1;
    ARROW_ASSIGN_OR_RAISE(maker.arrow_type_, maker.type_.ToArrow());
    // The keys and the unit stay among the arguments, so that AreSame() sees them.
    BoundExprs args = std::exchange(maker.args_, {});
    if (unit) args.push_back(unit);
    return SameAs(MakeCall("cypher_temporal", std::move(args),
                           {.type = maker.arrow_type_, .kernel = maker, .can_fail = true}));
  }

  Result<ArrayPtr> operator()(Args args, int64_t rows) const {
    TemporalMaker own = *this;  // Zones remember what they have looked up.
    const std::vector<Cells> cells(args.begin(), args.end());
    return MapFixed(arrow_type_, args, rows, [&](int64_t row, FixedWriter& out) -> Status {
      ARROW_ASSIGN_OR_RAISE(const Temporal value, own.Make(cells, row));
      ARROW_ASSIGN_OR_RAISE(const Int128 key, type_.KeyOf(value));
      out.SetKey(row, key);
      return Status::OK();
    });
  }

 private:
  struct Source {
    size_t arg;
    TemporalType type;
  };

  Status AddEntry(std::string_view key, const BoundExprPtr& value) {
    ARROW_ASSIGN_OR_RAISE(args_.emplace_back(), ConstantOf(arrow::utf8(), key));
    const size_t arg = args_.size();
    args_.push_back(value);
    const auto is = [&](std::string_view name) { return SameIgnoringCase(key, name); };
    if (is("timezone")) {
      const auto name = ConstantText(*value);
      if (!name) return BadValue("a time zone that is not a constant string is not supported");
      if (!type_.has_zone()) return BadValue("only a time or a datetime has a time zone");
      has_given_zone_ = true;
      return TimeZone::Find(*name).Value(&type_.zone);
    }
    if (is("date") || is("time") || is("datetime") || key.empty()) return AddSource(key, arg);
    const auto part = std::ranges::find_if(kTemporalPartNames, is) - kTemporalPartNames.begin();
    const bool belongs = part < kHourPart           ? type_.has_date()
                         : part < kEpochSecondsPart ? type_.has_time()
                                                    : type_.kind == TemporalKind::kDateTime;
    if (part == kPartCount || !belongs) {
      return BadValue("this kind of date or time has no part ", QuoteExcerpt(key, '"'));
    }
    if (!IsInteger(*value->type))
      return BadValue("the ", kTemporalPartNames[part], " must be an integer");
    if (part == kNanoPart && ConstantInteger(*value).value_or(1) % 1'000 != 0) type_.tick_nanos = 1;
    part_args_[part] = arg;
    return Status::OK();
  }

  // An empty key stands for the function's only argument, which gives whatever it has.
  Status AddSource(std::string_view key, size_t arg) {
    ARROW_ASSIGN_OR_RAISE(const auto given, TemporalType::Of(*args_[arg]->type));
    const bool gives_date = type_.has_date() && !SameIgnoringCase(key, "time");
    const bool gives_time = type_.has_time() && !SameIgnoringCase(key, "date") &&
                            !(key.empty() && gives_date && given && !given->has_time());
    if (!given || (gives_date && !given->has_date()) || (gives_time && !given->has_time()) ||
        (!gives_date && !gives_time)) {
      return BadValue("cannot take this kind of date or time from a ",
                      types::SqlTypeName(*args_[arg]->type));
    }
    if (gives_date) date_ = {arg, *given};
    if (gives_time) time_ = {arg, *given};
    if (gives_time && given->tick_nanos == 1 && !truncation_) type_.tick_nanos = 1;
    return Status::OK();
  }

  Status Check() const {
    const auto has = [&](int part) { return part_args_[part].has_value(); };
    if (has(kEpochSecondsPart) || has(kEpochMillisPart)) {
      const auto others =
          std::ranges::count_if(part_args_, [](auto arg) { return arg.has_value(); });
      if (others - has(kNanoPart) == 1 && !date_ && !time_) return Status::OK();
      return BadValue("an epoch cannot be given with other parts of a date or time");
    }
    if ((has(kMonthPart) || has(kDayPart)) + (has(kWeekPart) || has(kDayOfWeekPart)) +
            (has(kQuarterPart) || has(kDayOfQuarterPart)) + has(kOrdinalDayPart) >
        1) {
      return BadValue("a date takes only one of a month, a week, a quarter and an ordinal day");
    }
    if (type_.has_date() ? !date_ && !has(kYearPart) : !time_ && !has(kHourPart)) {
      if (args_.size() == 2 && has_given_zone_)
        return BadValue("the present time in a zone is not supported");
      return BadValue("the ", type_.has_date() ? "year" : "hour", " must be given");
    }
    for (const int part : {kDayPart, kDayOfWeekPart, kDayOfQuarterPart, kMinutePart, kSecondPart,
                           kMilliPart, kMicroPart, kNanoPart}) {
      const int larger = std::min<int>(part - 1, kSecondPart);
      if (has(part) && !has(larger) && !(part < kHourPart ? date_ : time_) && !truncation_) {
        return BadValue("the ", kTemporalPartNames[part], " cannot be given without the ",
                        kTemporalPartNames[larger]);
      }
    }
    return Status::OK();
  }

  Status ChooseZone() {
    if (has_given_zone_ || !time_ || !time_->type.has_zone()) return Status::OK();
    type_.zone = time_->type.zone;
    const BoundExpr& source = *args_[time_->arg];
    if (type_.kind != TemporalKind::kTime || !source.is_constant() || source.value->IsNull(0)) {
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const Temporal value,
                          time_->type.Read(types::CellReader(*source.value).Key(0)));
    type_.zone = TimeZone::Fixed(value.offset);
    return Status::OK();
  }

  Result<Temporal> Make(std::span<const Cells> cells, int64_t row) {
    TemporalParts parts;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!part_args_[i]) continue;
      parts[i] = std::clamp<Int128>(cells[*part_args_[i]].Key(row), -(1LL << 62), 1LL << 62);
    }
    if (parts[kEpochSecondsPart] || parts[kEpochMillisPart]) {
      const Int128 millis = Int128{parts[kEpochSecondsPart].value_or(0)} * 1'000 +
                            parts[kEpochMillisPart].value_or(0);
      return type_.AtInstant(millis * 1'000'000 + parts[kNanoPart].value_or(0));
    }
    Temporal value;
    if (time_) {
      ARROW_ASSIGN_OR_RAISE(value, time_->type.Read(cells[time_->arg].Key(row)));
    }
    const Temporal given = value;
    if (type_.has_date()) value.days = 0;
    if (date_) {
      ARROW_ASSIGN_OR_RAISE(const Temporal date, date_->type.Read(cells[date_->arg].Key(row)));
      value.days = date.days;
    }
    if (truncation_) value = (*truncation_)(value);
    const auto days = DayWithParts(value.days, parts, date_.has_value());
    const auto nanos = ClockWithParts(value.nanos, parts, truncation_.has_value());
    if (!days || !nanos)
      return BadValue("a part of the ", days ? "time" : "date", " is out of range");
    value = {*days, *nanos, given.offset};
    if (!type_.has_zone()) return value;
    if (!time_ || !time_->type.has_zone() || truncation_) return type_.InZone(value);
    // A time that has a zone keeps its instant in the new one.
    if (type_.has_date() && value.local_nanos() != given.local_nanos()) {
      ARROW_ASSIGN_OR_RAISE(value, time_->type.InZone(value));
    }
    return type_.AtInstant(value.utc_nanos());
  }

  TemporalType type_;
  TypePtr arrow_type_;
  BoundExprs args_;
  std::array<std::optional<size_t>, kPartCount> part_args_;
  std::optional<Source> date_;
  std::optional<Source> time_;
  std::optional<Truncation> truncation_;
  bool has_given_zone_ = false;
};

// Text has its own zone, which must be that of the type.
Result<Int128> ReadTemporalKey(std::string_view text, TemporalType& type, bool takes_type) {
  const std::optional<ParsedTemporal> parsed = ParseTemporal(text, type);
  if (!parsed) return BadValue(QuoteExcerpt(text, '\''), " is not such a date or time in ISO 8601");
  TimeZone zone = TimeZone::Fixed(parsed->offset.value_or(0));
  if (!parsed->zone.empty()) ARROW_RETURN_NOT_OK(TimeZone::Find(parsed->zone).Value(&zone));
  if (takes_type) {
    type.zone = zone;
    type.tick_nanos = type.has_date() && parsed->local.nanos % 1'000 == 0 ? 1'000 : 1;
  } else if (zone.name() != type.zone.name()) {
    return BadValue("a zone other than UTC is not supported in text that is not a constant: ",
                    QuoteExcerpt(text, '\''));
  }
  Temporal value = parsed->local;
  value.offset = parsed->offset.value_or(0);
  ARROW_ASSIGN_OR_RAISE(value,
                        parsed->offset ? type.AtInstant(value.utc_nanos()) : type.InZone(value));
  if (parsed->offset && parsed->offset != value.offset) {
    return BadValue("the offset of ", QuoteExcerpt(text, '\''), " is not that of its zone");
  }
  return type.KeyOf(value);
}

Result<Overload> TemporalFromText(TemporalKind kind, const BoundExpr& arg) {
  TemporalType type{.kind = kind};
  if (const auto text = ConstantText(arg)) {
    ARROW_ASSIGN_OR_RAISE(const Int128 key, ReadTemporalKey(*text, type, /*takes_type=*/true));
    ARROW_ASSIGN_OR_RAISE(const TypePtr arrow_type, type.ToArrow());
    return SameAs(ConstantOf(arrow_type, key));
  }
  ARROW_ASSIGN_OR_RAISE(const TypePtr arrow_type, type.ToArrow());
  const auto kernel = [=](Args in, int64_t rows) {
    TemporalType own = type;
    const Cells texts(in[0]);
    return MapFixed(arrow_type, in, rows, [&](int64_t row, FixedWriter& out) -> Status {
      ARROW_ASSIGN_OR_RAISE(const Int128 key, ReadTemporalKey(texts.Bytes(row), own, false));
      out.SetKey(row, key);
      return Status::OK();
    });
  };
  return Overload{.type = arrow_type, .kernel = kernel, .can_fail = true};
}

// The entry that gives all of `source`.
Result<BoundExprs> WholeSource(const BoundExprPtr& source) {
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr key, ConstantOf(arrow::utf8(), ""));
  return BoundExprs{std::move(key), source};
}

Result<Overload> MakeTemporal(TemporalKind kind, const BoundExprs& args) {
  if (args.size() == 1 && IsText(*args[0])) return TemporalFromText(kind, *args[0]);
  const bool is_map = args.size() > 1 || args[0]->type->id() == arrow::Type::STRUCT;
  ARROW_ASSIGN_OR_RAISE(const BoundExprs entries,
                        is_map ? MapEntriesOf(args) : WholeSource(args[0]));
  return TemporalMaker::Bind(kind, entries);
}

Result<Overload> TruncateTemporal(TemporalKind kind, const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const Truncation truncation, FindTruncation(*args[0]));
  const TemporalType type{.kind = kind};
  if (truncation.nanos == 0 ? !type.has_date()
                            : truncation.nanos < types::kNanosPerDay && !type.has_time()) {
    return BadValue("this kind of date or time has no such unit to be truncated to");
  }
  ARROW_ASSIGN_OR_RAISE(BoundExprs entries, WholeSource(args[1]));
  ARROW_ASSIGN_OR_RAISE(const BoundExprs parts, MapEntriesOf(std::span(args).subspan(2)));
  entries.insert(entries.end(), parts.begin(), parts.end());
  return TemporalMaker::Bind(kind, entries, args[0], truncation);
}

template <TemporalKind kKind>
Result<Overload> ResolveTemporal(const BoundExprs& args) {
  return MakeTemporal(kKind, args);
}
template <TemporalKind kKind>
Result<Overload> ResolveTruncate(const BoundExprs& args) {
  return TruncateTemporal(kKind, args);
}

Result<Overload> ResolveFromEpoch(const BoundExprs& args) {
  BoundExprs entries;
  for (size_t i = 0; i < args.size(); ++i) {
    const TemporalPart part = i == 1             ? kNanoPart
                              : args.size() == 1 ? kEpochMillisPart
                                                 : kEpochSecondsPart;
    ARROW_ASSIGN_OR_RAISE(entries.emplace_back(),
                          ConstantOf(arrow::utf8(), kTemporalPartNames[part]));
    entries.push_back(args[i]);
  }
  return TemporalMaker::Bind(TemporalKind::kDateTime, entries);
}

}  // namespace

std::span<const Function> CypherTimeFunctions() {
  using enum TemporalKind;
  static constexpr Function kFunctions[] = {
      {"cypher_date", 1, Function::kAny, ResolveTemporal<kDate>},
      {"cypher_localtime", 1, Function::kAny, ResolveTemporal<kLocalTime>},
      {"cypher_time", 1, Function::kAny, ResolveTemporal<kTime>},
      {"cypher_localdatetime", 1, Function::kAny, ResolveTemporal<kLocalDateTime>},
      {"cypher_datetime", 1, Function::kAny, ResolveTemporal<kDateTime>},
      {"cypher_date_truncate", 2, Function::kAny, ResolveTruncate<kDate>},
      {"cypher_localtime_truncate", 2, Function::kAny, ResolveTruncate<kLocalTime>},
      {"cypher_time_truncate", 2, Function::kAny, ResolveTruncate<kTime>},
      {"cypher_localdatetime_truncate", 2, Function::kAny, ResolveTruncate<kLocalDateTime>},
      {"cypher_datetime_truncate", 2, Function::kAny, ResolveTruncate<kDateTime>},
      {"cypher_from_epoch", 2, 2, ResolveFromEpoch},
      {"cypher_from_epoch_millis", 1, 1, ResolveFromEpoch},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
