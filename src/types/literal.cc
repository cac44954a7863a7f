#include "types/literal.h"

#include <initializer_list>
#include <limits>
#include <optional>
#include <utility>

#include "base/hex.h"
#include "base/text.h"
#include "types/cell_reader.h"
#include "types/time_text.h"

namespace skipstone::types {
namespace {

using enum ValueKind;

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return SameIgnoringCase(text, word); });
}

std::optional<ExactNumber> ParseBoolean(std::string_view text) {
  if (IsOneOf(text, {"true", "t", "yes", "y", "1"})) return ExactNumber::FromUnscaled(1, 0);
  if (IsOneOf(text, {"false", "f", "no", "n", "0"})) return ExactNumber();
  return std::nullopt;
}

std::optional<double> ParseFloating(std::string_view text, bool single_precision) {
  using Limits = std::numeric_limits<double>;
  if (const auto number = ExactNumber::Parse(text)) return number->ToFloating(single_precision);
  if (IsOneOf(text, {"nan", "+nan", "-nan"})) return Limits::quiet_NaN();
  if (IsOneOf(text, {"inf", "+inf", "infinity", "+infinity"})) return Limits::infinity();
  if (IsOneOf(text, {"-inf", "-infinity"})) return -Limits::infinity();
  return std::nullopt;
}

// Moves two hexadecimal digits from the front of `text` to `bytes`.
bool TakeHexByte(std::string_view& text, std::string& bytes) {
  if (text.size() < 2 || !AppendHex(text.substr(0, 2), bytes)) return false;
  text.remove_prefix(2);
  return true;
}

std::optional<std::string> ParseBlob(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    if (text.starts_with("\\x")) {
      text.remove_prefix(2);
      if (!TakeHexByte(text, bytes)) return std::nullopt;
    } else if (text[0] == '\\') {
      return std::nullopt;
    } else {
      bytes += text[0];
      text.remove_prefix(1);
    }
  }
  return bytes;
}

std::optional<std::string> ParseUuid(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  std::string bytes;
  while (!text.empty()) {
    if (text[0] == '-') text.remove_prefix(1);
    if (!TakeHexByte(text, bytes)) return std::nullopt;
  }
  if (bytes.size() != 16) return std::nullopt;
  return bytes;
}

template <typename T>
bool Store(std::optional<T> parsed, T& member) {
  if (parsed) member = std::move(*parsed);
  return parsed.has_value();
}

bool ParseInto(std::string_view text, Literal& literal) {
  switch (literal.kind) {
    case kBoolean:
      return Store(ParseBoolean(TrimSpaces(text)), literal.exact);
    case kExact:
      return Store(ExactNumber::Parse(TrimSpaces(text)), literal.exact);
    case kFloat:
    case kDouble:
      return Store(ParseFloating(TrimSpaces(text), literal.kind == kFloat), literal.floating);
    case kDate:
    case kTimestamp:
    case kTimestampTz:
      return Store(ParseInstant(text, literal.kind == kTimestampTz), literal.nanos);
    case kTime:
      return Store(ParseTimeOfDay(text), literal.nanos);
    case kDuration:
      return Store(ParseInterval(text), literal.nanos);
    case kBlob:
      return Store(ParseBlob(text), literal.bytes);
    case kUuid:
      return Store(ParseUuid(text), literal.bytes);
    default:
      literal.bytes = text;
      return true;
  }
}

std::string_view FormatHint(ValueKind kind) {
  if (kind == kDate) return "; write it as '2026-01-31'";
  if (IsInstant(kind)) return "; write it as '2026-01-31 12:00:00', with any zone as '+02:00'";
  if (kind == kTime) return "; write it as '12:00:00'";
  if (kind == kDuration) return "; write it as '1 day 2 hours', without months or years";
  return kind == kBlob ? "; a backslash must start a byte such as \\x5C" : "";
}

}  // namespace

Literal Literal::Boolean(bool value) {
  return {.kind = kBoolean, .exact = ExactNumber::FromUnscaled(value ? 1 : 0, 0)};
}

Literal Literal::FromCell(const CellReader& reader, const ValueType& type, int64_t row) {
  if (reader.IsNull(row)) return {};
  Literal literal{.kind = type.kind};
  if (type.domain == Domain::kBytes) {
    literal.bytes = reader.Bytes(row);
  } else if (type.domain == Domain::kFloat) {
    literal.floating = FloatOfKey(reader.Key(row));
  } else if (type.is_wide_decimal()) {
    literal.exact = ExactNumber::FromWide(reader.Bytes(row), type.scale);
  } else if (IsNumeric(type.kind)) {
    literal.exact = ExactNumber::FromUnscaled(reader.Key(row), type.scale);
  } else {
    literal.nanos = reader.Key(row) * type.tick_nanos;
  }
  return literal;
}

Result<Literal> Literal::FromText(std::string_view text, ValueKind kind) {
  Literal literal{.kind = kind};
  if (ParseInto(text, literal)) return literal;
  return Error(ErrorKind::kFilter, QuoteExcerpt(text, '\''), " is not ", NameOf(kind),
               FormatHint(kind));
}

ExactNumber Literal::ToExact() const {
  return IsFloating(kind) ? ExactNumber::FromFloating(floating, kind == kFloat) : exact;
}

double Literal::ToFloating(bool single_precision) const {
  return IsFloating(kind) ? floating : exact.ToFloating(single_precision);
}

Status AdoptKind(Literal& literal, ValueKind kind) {
  if (literal.kind != kString || kind == kString || kind == kNull || kind == kOther) return {};
  return Literal::FromText(literal.bytes, kind).Value(&literal);
}

std::strong_ordering CompareLiterals(const Literal& a, const Literal& b) {
  if (IsFloating(a.kind) || IsFloating(b.kind)) {
    const bool single = a.kind != kDouble && b.kind != kDouble;
    return FloatKey(a.ToFloating(single)) <=> FloatKey(b.ToFloating(single));
  }
  if (IsNumeric(a.kind)) return a.exact <=> b.exact;
  return a.nanos == b.nanos ? a.bytes <=> b.bytes : a.nanos <=> b.nanos;
}

template <>
Placement<Int128> PlaceLiteral(const Literal& literal, const ValueType& type) {
  if (IsFloating(type.kind)) return {FloatKey(literal.ToFloating(type.kind == kFloat)), true};
  if (IsNumeric(type.kind)) return literal.ToExact().Place(type.scale);
  // DuckDB writes the infinities as the largest stored value and its negation.
  if (literal.nanos == kInfiniteInstant) return {type.highest, true};
  if (literal.nanos == -kInfiniteInstant) return {-type.highest, true};
  return {CeilQuotient(literal.nanos, type.tick_nanos), literal.nanos % type.tick_nanos == 0};
}

template <>
Placement<std::string> PlaceLiteral(const Literal& literal, const ValueType& type) {
  if (type.is_wide_decimal()) return literal.ToExact().PlaceWide(type.scale);
  return {literal.bytes, true};
}

}  // namespace skipstone::types
