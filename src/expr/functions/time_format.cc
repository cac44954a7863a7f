// strftime(). Arrow's kernel writes fractions with %S, and follows the locale.

#include <array>
#include <optional>
#include <string>

#include "base/text.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/moment.h"
#include "expr/functions/signature.h"

namespace skipstone::expr {
namespace {

constexpr std::array<std::string_view, 7> kDayNames = {
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};
constexpr std::array<std::string_view, 12> kMonthNames = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};

bool AppendFormatted(std::string_view format, Moment at, std::string& out);

// False if there is no such letter.
bool AppendDirective(char letter, bool padded, Moment at, std::string& out) {
  const auto text = [&](std::string_view part) {
    out += part;
    return true;
  };
  const auto number = [&](int64_t value, size_t width) {
    const std::string digits = std::to_string(value);
    if (padded && value >= 0 && digits.size() < width) out.append(width - digits.size(), '0');
    return text(digits);
  };
  const int64_t seconds = at.micros / 1'000'000;
  switch (letter) {
    case 'Y':
      return number(at.date().year, 4);
    case 'y':
      return number(std::abs(at.date().year) % 100, 2);
    case 'm':
      return number(at.date().month, 2);
    case 'd':
      return number(at.date().day, 2);
    case 'j':
      return number(at.days - types::DaysSince1970({at.date().year}) + 1, 3);
    case 'H':
      return number(seconds / 3'600, 2);
    case 'I':
      return number((seconds / 3'600 + 11) % 12 + 1, 2);
    case 'p':
      return text(seconds < 12 * 3'600 ? "AM" : "PM");
    case 'M':
      return number(seconds / 60 % 60, 2);
    case 'S':
      return number(seconds % 60, 2);
    case 'f':
      return number(at.micros % 1'000'000, 6);
    case 'g':
      return number(at.micros / 1'000 % 1'000, 3);
    case 'a':
      return text(kDayNames[at.week_date().day - 1].substr(0, 3));
    case 'A':
      return text(kDayNames[at.week_date().day - 1]);
    case 'b':
      return text(kMonthNames[at.date().month - 1].substr(0, 3));
    case 'B':
      return text(kMonthNames[at.date().month - 1]);
    case 'u':
      return number(at.week_date().day, 1);
    case 'w':
      return number(at.week_date().day % 7, 1);
    case 'V':
      return number(at.week_date().week, 2);
    case 'G':
      return number(at.week_date().year, 4);
    case 'c':
      return AppendFormatted("%x %X", at, out);
    case 'x':
      return AppendFormatted("%Y-%m-%d", at, out);
    case 'X':
      return AppendFormatted("%H:%M:%S", at, out);
    case 'z':
      return text("+00");
    default:
      return letter == '%' && text("%");
  }
}

bool AppendFormatted(std::string_view format, Moment at, std::string& out) {
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      out += format[i];
      continue;
    }
    const bool padded = !format.substr(i).starts_with("%-");
    i += padded ? 1 : 2;
    if (i >= format.size() || !AppendDirective(format[i], padded, at, out)) return false;
  }
  return true;
}

Result<Overload> ResolveFormatTime(const BoundExprs& args) {
  if (IsText(*args[0]) && !IsText(*args[1]))
    return SameAs(MakeCall("strftime", {args[1], args[0]}));
  const auto format = ConstantText(*args[1]);
  if (!format) return BadValue("the format of strftime must be a constant string");
  if (std::string sample; !AppendFormatted(*format, {}, sample)) {
    return BadValue("the format ", QuoteExcerpt(*format, '\''), " has a % that is not supported");
  }
  const auto kernel = [](Args in, int64_t rows) {
    const Moments moments(in[0]);
    const Cells formats(in[1]);
    std::string text;
    return MapText(in, rows, [&](int64_t row, BytesWriter& out) {
      if (moments.Infinity(row) != 0)
        return out.Append(moments.Infinity(row) > 0 ? "infinity" : "-infinity");
      text.clear();
      AppendFormatted(formats.Bytes(row), moments[row], text);
      out.Append(text);
    });
  };
  return Taking(args, {MomentTypeFor(*args[0]), nullptr},
                {.type = arrow::utf8(), .kernel = kernel});
}

}  // namespace

std::span<const Function> TimeFormatFunctions() {
  static constexpr Function kFunctions[] = {{"strftime", 2, 2, ResolveFormatTime}};
  return kFunctions;
}

}  // namespace skipstone::expr
