#include "types/cast_text.h"

#include <cmath>
#include <utility>

#include "base/parse_number.h"
#include "base/text.h"
#include "types/literal.h"
#include "types/time_text.h"

namespace skipstone::types {
namespace {

std::optional<Int128> TextToExact(std::string_view text, const ValueType& type) {
  if (type.scale == 0) {
    if (const auto plain = ParseNumber<int64_t>(text)) return plain;
    const char mark = text.size() > 2 && text[0] == '0' ? AsciiLower(text[1]) : '\0';
    if ((mark == 'x' || mark == 'b') && type.highest != kHugeKey) {
      return ParseNumber<uint64_t>(text.substr(2), mark == 'x' ? 16 : 2);
    }
  }
  const std::optional<ExactNumber> number = ExactNumber::Parse(text);
  if (!number) return std::nullopt;
  return number->Rounded(type.scale).Place(type.scale).ceiling;
}

// A timestamp gives its time of day, and an offset from UTC is ignored.
std::optional<Int128> TextToTime(std::string_view text) {
  if (const auto nanos = ParseTimeOfDay(text)) return nanos;
  auto instant = ParseInstant(text, /*apply_offset=*/false);
  if (!instant) instant = ParseInstant("1970-01-01 " + std::string(text), /*apply_offset=*/false);
  if (!instant || *instant == kInfiniteInstant || *instant == -kInfiniteInstant) return {};
  return *instant - FloorQuotient(*instant, kNanosPerDay) * kNanosPerDay;
}

}  // namespace

Int128 InstantToTicks(Int128 nanos, const ValueType& type) {
  if (type.kind == ValueKind::kDate) {
    return FloorQuotient(nanos, kNanosPerDay) * (kNanosPerDay / type.tick_nanos);
  }
  return type.tick_nanos <= 1000 ? FloorQuotient(nanos, type.tick_nanos)
                                 : RoundedQuotient(nanos, type.tick_nanos);
}

std::optional<Int128> TextCaster::ToKey(std::string_view text) const {
  std::optional<Int128> key;
  if (traits_.kind == ValueKind::kExact) {
    key = TextToExact(TrimSpaces(text), traits_);
  } else if (traits_.kind == ValueKind::kBoolean) {
    const auto literal = Literal::FromText(text, traits_.kind);
    if (literal.ok()) key = literal->exact.is_zero() ? 0 : 1;
  } else if (IsInstant(traits_.kind)) {
    key = ParseInstant(text, traits_.kind == ValueKind::kTimestampTz);
    if (key == kInfiniteInstant) return traits_.highest;
    if (key == -kInfiniteInstant) return -traits_.highest;
    if (key) key = InstantToTicks(*key, traits_);
  } else {
    key = traits_.kind == ValueKind::kTime ? TextToTime(text) : ParseInterval(text);
    if (key) *key /= traits_.tick_nanos;
  }
  return key && range_.Holds(*key) ? key : std::nullopt;
}

std::optional<ValueView> TextCaster::Cast(std::string_view text) & {
  if (traits_.domain == Domain::kInteger) return ToKey(text);
  if (traits_.kind == ValueKind::kDouble) {
    if (const auto plain = ParseNumber<double>(text)) return plain;
  } else if (traits_.kind == ValueKind::kFloat) {
    if (const auto plain = ParseNumber<float>(text)) return double{*plain};
  }
  auto literal =
      Literal::FromText(traits_.kind == ValueKind::kBlob ? text : TrimSpaces(text), traits_.kind);
  if (!literal.ok()) return std::nullopt;
  if (traits_.domain == Domain::kFloat) return literal->floating;
  bytes_ = std::move(literal->bytes);
  return std::string_view(bytes_);
}

}  // namespace skipstone::types
