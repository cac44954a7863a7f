#include "sources/ducklake/catalog/retention.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/parse_number.h"
#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/text/text_value.h"

namespace skipstone::ducklake {
namespace {

constexpr double kMicrosPerDay = 86'400e6;

struct IntervalUnit {
  std::string_view names;  // Each between spaces. Any may take an s.
  double months;
  double micros;
};
constexpr auto kIntervalUnits = std::to_array<IntervalUnit>({
    {" millennium millennia millenium mil ", 12'000, 0},
    {" century centuries cent c ", 1200, 0},
    {" decade dec ", 120, 0},
    {" year yr y ", 12, 0},
    {" quarter ", 3, 0},
    {" month mon ", 1, 0},
    {" week weekofyear w ", 0, 7 * kMicrosPerDay},
    {" day dayofmonth d ", 0, kMicrosPerDay},
    {" hour hr h ", 0, 3600e6},
    {" minute min m ", 0, 60e6},
    {" second sec s ", 0, 1e6},
    {" millisecond msecond msec ms ", 0, 1e3},
    {" microsecond usecond usec us ", 0, 1},
});

const IntervalUnit* FindIntervalUnit(std::string_view word) {
  // As it stands first: ms is not several of m.
  for (const std::string_view name : {word, word.substr(0, word.size() - word.ends_with('s'))}) {
    for (const IntervalUnit& unit : kIntervalUnits) {
      if (unit.names.find(Concat(" ", name, " ")) != std::string_view::npos) return &unit;
    }
  }
  return nullptr;
}

// Takes from the front of `text` what is among `letters`.
std::string_view TakeLetters(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<double> TakeAmount(std::string_view& text) {
  return ParseNumber<double>(TakeLetters(text, "0123456789."));
}

int64_t MonthsAndMicrosBefore(int64_t from, double months, double micros) {
  namespace chrono = std::chrono;
  constexpr double kForEverMonths = 12 * 10'000;
  double whole = 0;
  micros += std::modf(months, &whole) * 30 * kMicrosPerDay;
  if (whole > kForEverMonths || micros > kForEverMonths * 30 * kMicrosPerDay) return INT64_MIN / 2;
  const auto day = chrono::floor<chrono::days>(chrono::sys_time(chrono::microseconds(from)));
  auto date = chrono::year_month_day(day) - chrono::months(static_cast<int>(whole));
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return from - chrono::microseconds(day - chrono::sys_days(date)).count() - std::llround(micros);
}

// The time that lies a SQL interval, such as "1 month 2 days" or "36:00:00", before `micros`.
// Unset if `interval` is not one, or is negative.
std::optional<int64_t> TimeBefore(int64_t micros, std::string_view interval) {
  constexpr std::string_view kSpaces = " \t\n";
  const std::string lower = arrow::internal::AsciiToLower(interval);
  std::string_view text = lower;
  IntervalUnit sum{};
  TakeLetters(text, " \t\n@");
  do {
    auto amount = TakeAmount(text);
    if (!amount) return std::nullopt;
    if (text.starts_with(':')) {
      sum.micros += *amount * 3600e6;
      for (const double unit : {60e6, 1e6}) {
        if (!text.starts_with(':')) break;
        text.remove_prefix(1);
        amount = TakeAmount(text);
        if (!amount) return std::nullopt;
        sum.micros += *amount * unit;
      }
    } else {
      TakeLetters(text, kSpaces);
      const std::string_view word = TakeLetters(text, "abcdefghijklmnopqrstuvwxyz");
      const IntervalUnit* const unit = FindIntervalUnit(word.empty() && text.empty() ? "s" : word);
      if (unit == nullptr) return std::nullopt;
      sum.months += *amount * unit->months;
      sum.micros += *amount * unit->micros;
    }
    TakeLetters(text, kSpaces);
  } while (!text.empty());
  return MonthsAndMicrosBefore(micros, sum.months, sum.micros);
}

}  // namespace

std::vector<int64_t> ParseTimes(const sql::SqlRows& rows, int column) {
  std::vector<int64_t> times;
  if (rows.size() == 0) return times;
  const auto type = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  std::string scratch;
  for (int64_t row = 0; row < rows.size(); ++row) {
    const auto time = ParseValue(rows.Text(row, column), *type, BlobText::kRaw, scratch);
    times.push_back(time ? static_cast<int64_t>(std::get<types::Int128>(*time)) : INT64_MAX);
  }
  return times;
}

Result<std::chrono::microseconds> RetentionPeriod(sql::Transaction& transaction,
                                                  const RetentionRule& rule,
                                                  std::optional<std::chrono::microseconds> given) {
  if (given && given->count() < 0) {
    return Error(ErrorKind::kArgument, rule.argument, " cannot be negative");
  }
  if (given) return *given;
  ARROW_ASSIGN_OR_RAISE(const std::string own, GlobalOption(transaction, rule.option));
  if (own.empty()) return std::chrono::microseconds(rule.fallback);
  const int64_t now = MicrosNow();
  if (const auto start = TimeBefore(now, own)) return std::chrono::microseconds(now - *start);
  return Error(ErrorKind::kCatalog, "the lake's option ", rule.option, " is '", own,
               "', which is not a period such as '30 days'; correct it, or give ", rule.argument);
}

Result<std::vector<int64_t>> SnapshotsToExpire(sql::Transaction& transaction, int64_t micros) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"snapshot_id"}, {"CAST(snapshot_time AS VARCHAR)", SqlType::kText}},
                         "ducklake_snapshot ORDER BY 1"));
  const std::vector<int64_t> times = ParseTimes(rows, 1);
  // As SnapshotAtTime() chooses it. Writers' clocks differ, so times need not ascend.
  int64_t current = -1;
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (times[row] <= micros && (current < 0 || times[row] >= times[current])) current = row;
  }
  std::vector<int64_t> expired;
  for (int64_t row = 0; row + 1 < rows.size(); ++row) {
    if (times[row] <= micros && row != current) expired.push_back(rows.Int(row, 0));
  }
  return expired;
}

}  // namespace skipstone::ducklake
