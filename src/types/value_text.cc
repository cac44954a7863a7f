#include "types/value_text.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/hex.h"
#include "base/text.h"
#include "types/calendar.h"
#include "types/list_reader.h"
#include "types/widen.h"

namespace skipstone::types {
namespace {

using arrow::Type;

// Without a sign.
std::string DigitText(Int128 value, size_t least = 1) {
  std::string text;
  if (value >= 0 && value == static_cast<int64_t>(value)) {
    if (value != 0) text = std::to_string(static_cast<int64_t>(value));
    return text.insert(0, least - std::min(least, text.size()), '0');
  }
  for (; value != 0 || text.size() < least; value /= 10) {
    text += static_cast<char>('0' + std::abs(static_cast<int>(value % 10)));
  }
  std::ranges::reverse(text);
  return text;
}

// A decimal whose digits all follow the point has no zero before it.
std::string ExactText(Int128 unscaled, const arrow::DataType& type, int scale) {
  const bool is_fraction = arrow::is_decimal(type.id()) &&
                           static_cast<const arrow::DecimalType&>(type).precision() == scale;
  std::string text = DigitText(unscaled, std::max(scale, 0) + (is_fraction ? 0 : 1));
  if (scale > 0) text.insert(text.size() - scale, 1, '.');
  if (scale < 0 && unscaled != 0) text.append(-scale, '0');
  return unscaled < 0 ? "-" + text : text;
}

std::string DateText(int64_t days) {
  const CivilDate date = CivilDateOf(days);
  return DigitText(date.year > 0 ? date.year : 1 - date.year, 4) + "-" + DigitText(date.month, 2) +
         "-" + DigitText(date.day, 2) + (date.year > 0 ? "" : " (BC)");
}

std::string TimeText(Int128 nanos) {
  const Int128 seconds = nanos / kNanosPerSecond;
  std::string fraction = "." + DigitText(nanos % kNanosPerSecond, 9);
  fraction.erase(fraction.find_last_not_of("0.") + 1);
  return DigitText(seconds / 3600, 2) + ":" + DigitText(seconds / 60 % 60, 2) + ":" +
         DigitText(seconds % 60, 2) + fraction;
}

std::string IntervalText(int64_t months, int64_t days, Int128 nanos) {
  std::string text;
  for (const auto& [amount, unit] :
       {std::pair(months / 12, " year"), {months % 12, " month"}, {days, " day"}}) {
    if (amount != 0) text += std::to_string(amount) + unit + (std::abs(amount) == 1 ? " " : "s ");
  }
  if (nanos != 0 || text.empty())
    return text + (nanos < 0 ? "-" + TimeText(-nanos) : TimeText(nanos));
  text.pop_back();
  return text;
}

std::string IntegerText(Int128 value, const arrow::DataType& type) {
  const ValueType traits = ValueTypeOf(type);
  if (traits.kind == ValueKind::kBoolean) return value == 0 ? "false" : "true";
  if (traits.kind == ValueKind::kTime) return TimeText(value * traits.tick_nanos);
  if (traits.kind == ValueKind::kDuration) return IntervalText(0, 0, value * traits.tick_nanos);
  if (!IsInstant(traits.kind)) return ExactText(value, type, traits.scale);
  if (IsInfinite(value, type)) return value > 0 ? "infinity" : "-infinity";
  const Int128 nanos = value * traits.tick_nanos;
  const Int128 days = FloorQuotient(nanos, kNanosPerDay);
  std::string date = DateText(static_cast<int64_t>(days));
  if (traits.kind == ValueKind::kDate) return date;
  return date + " " + TimeText(nanos - (days * kNanosPerDay)) +
         (traits.kind == ValueKind::kTimestampTz ? "+00" : "");
}

// The fewest digits that give the number back. From 0.0001 up to 1e16 they have a point, and no
// exponent.
std::string FloatText(double value, const arrow::DataType& type) {
  constexpr auto kFormat = std::chars_format::scientific;
  std::array<char, 32> buffer{};
  char* const end =
      type.id() != Type::DOUBLE
          ? std::to_chars(buffer.begin(), buffer.end(), static_cast<float>(value), kFormat).ptr
          : std::to_chars(buffer.begin(), buffer.end(), value, kFormat).ptr;
  std::string text(buffer.data(), end);
  if (!std::isfinite(value)) return text;
  const size_t mark = text.find('e');
  const int exponent = std::stoi(text.substr(mark + 1));
  if (exponent < -4 || exponent >= 16) return text;
  std::string digits = text.substr(0, mark);
  std::erase_if(digits, [](char c) { return !IsAsciiDigit(c); });
  if (exponent < 0) digits.insert(0, -exponent, '0');
  const size_t whole = std::max(exponent, 0) + 1;
  digits.resize(std::max(digits.size(), whole + 1), '0');
  return (std::signbit(value) ? "-" : "") + digits.insert(whole, 1, '.');
}

std::string BytesText(std::string_view bytes, const arrow::DataType& type, BlobText blobs) {
  const ValueKind kind = ValueTypeOf(type).kind;
  if (kind == ValueKind::kUuid) return FormatUuid(bytes);
  if (kind == ValueKind::kString || blobs == BlobText::kRaw) return std::string(bytes);
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    if (blobs == BlobText::kEscaped) {
      if (byte >= ' ' && byte <= '~' && byte != '\\' && byte != '\'' && byte != '"') {
        text += c;
        continue;
      }
      text += "\\x";
    }
    text += {kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return text;
}

std::string LeafText(const arrow::ArrayData& values, int64_t row) {
  const arrow::DataType& type = *values.type;
  if (type.id() == Type::INTERVAL_MONTH_DAY_NANO) {
    const Interval interval = values.GetValues<Interval>(1)[row];
    return IntervalText(interval.months, interval.days, interval.nanos);
  }
  // A CellReader has one value for both zeros, and one for all NaNs.
  const ValueView value = type.id() == Type::DOUBLE ? values.GetValues<double>(1)[row]
                          : type.id() == Type::FLOAT
                              ? double{values.GetValues<float>(1)[row]}
                              : ValueAt(CellReader(values), DomainOf(type), row);
  return FormatValue(value, type, BlobText::kEscaped);
}

std::string InnerText(const arrow::ArrayData& values, int64_t row) {
  const std::optional<std::string> text = DisplayText(values, row);
  if (!text) return "NULL";
  return values.child_data.empty() && NeedsQuotes(*text) ? InDisplayQuotes(*text) : *text;
}

}  // namespace

ValueView ValueAt(const CellReader& cells, Domain domain, int64_t row) {
  if (domain == Domain::kBytes) return cells.Bytes(row);
  return domain == Domain::kFloat ? ValueView(FloatOfKey(cells.Key(row))) : cells.Key(row);
}

std::string FormatValue(const ValueView& value, const arrow::DataType& type, BlobText blobs) {
  if (const auto* integer = std::get_if<Int128>(&value)) return IntegerText(*integer, type);
  if (const auto* number = std::get_if<double>(&value)) return FloatText(*number, type);
  return BytesText(std::get<std::string_view>(value), type, blobs);
}

bool NeedsQuotes(std::string_view text) {
  return text.empty() || TrimSpaces(text).size() != text.size() || SameIgnoringCase(text, "null") ||
         text.find_first_of("\"'(),:=[]{}") != std::string_view::npos;
}

std::string InDisplayQuotes(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + "'";
}

bool CanDisplay(const arrow::DataType& type) {
  if (IsList(type) || type.id() == Type::STRUCT || type.id() == Type::MAP) {
    return std::ranges::all_of(type.fields(), [](auto& part) { return CanDisplay(*part->type()); });
  }
  return type.id() == Type::NA || type.id() == Type::INTERVAL_MONTH_DAY_NANO ||
         DomainOf(type) != Domain::kNone;
}

std::optional<std::string> DisplayText(const arrow::ArrayData& values, int64_t row) {
  const Type::type kind = values.type->id();
  if (kind == Type::NA || values.IsNull(row)) return std::nullopt;
  if (kind == Type::DICTIONARY)
    return DisplayText(*values.dictionary, CellReader(values).Entry(row));
  if (values.child_data.empty()) return LeafText(values, row);
  std::string text;
  if (kind == Type::STRUCT) {
    for (int i = 0; i < values.type->num_fields(); ++i) {
      text += Concat(i == 0 ? "" : ", ", InDisplayQuotes(values.type->field(i)->name()), ": ",
                     InnerText(*values.child_data[i], values.offset + row));
    }
    return "{" + text + "}";
  }
  const auto [begin, end] = ListReader(values)[row];
  const arrow::ArrayData& items = *values.child_data[0];
  for (int64_t item = begin; item < end; ++item) {
    if (item > begin) text += ", ";
    text += kind != Type::MAP ? InnerText(items, item)
                              : Concat(InnerText(*items.child_data[0], items.offset + item), "=",
                                       InnerText(*items.child_data[1], items.offset + item));
  }
  return kind != Type::MAP ? "[" + text + "]" : "{" + text + "}";
}

}  // namespace skipstone::types
