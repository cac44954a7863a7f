#include "sources/ducklake/text/cast_text.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include "base/text.h"
#include "sources/ducklake/text/value_text.h"
#include "types/exact_number.h"
#include "types/time_text.h"

namespace skipstone::ducklake {
namespace {

std::optional<types::ValueView> CastToBoolean(std::string_view text) {
  const std::string word = arrow::internal::AsciiToLower(text);
  for (const char* yes : {"true", "t", "yes", "y", "1"}) {
    if (word == yes) return types::Int128{1};
  }
  for (const char* no : {"false", "f", "no", "n", "0"}) {
    if (word == no) return types::Int128{0};
  }
  return std::nullopt;
}

std::optional<types::ValueView> CastToExact(std::string_view text, const types::ValueType& traits) {
  const std::optional<types::ExactNumber> number = types::ExactNumber::Parse(text);
  if (!number) return std::nullopt;
  return number->Rounded(traits.scale).Place(traits.scale).ceiling;
}

// Only an instant with a zone heeds an offset. Seconds and milliseconds are rounded, and other
// units are cut.
std::optional<types::ValueView> CastToInstant(std::string_view text, const arrow::DataType& type,
                                              const types::ValueType& traits) {
  const std::optional<types::Int128> nanos =
      SameIgnoringCase(text, "epoch")
          ? 0
          : types::ParseInstant(text, traits.kind == types::ValueKind::kTimestampTz);
  if (!nanos) return std::nullopt;
  if (*nanos == types::kInfiniteInstant || *nanos == -types::kInfiniteInstant) {
    std::string scratch;
    return ParseValue(text, type, BlobText::kEscaped, scratch);
  }
  if (traits.kind == types::ValueKind::kDate || traits.tick_nanos <= 1000) {
    return types::FloorQuotient(*nanos, traits.tick_nanos);
  }
  return (*nanos + ((*nanos < 0 ? -1 : 1) * traits.tick_nanos / 2)) / traits.tick_nanos;
}

}  // namespace

std::optional<std::string> CastText(std::string_view text, const arrow::DataType& type) {
  const types::ValueType traits = types::ValueTypeOf(type);
  if (traits.kind == types::ValueKind::kString || traits.domain == types::Domain::kNone)
    return std::string(text);
  if (traits.kind != types::ValueKind::kBlob) text = TrimSpaces(text);
  if (types::IsFloating(traits.kind) && text.starts_with('+')) text.remove_prefix(1);
  if (traits.kind == types::ValueKind::kUuid && text.starts_with('{') && text.ends_with('}')) {
    text = text.substr(1, text.size() - 2);
  }
  std::string scratch;
  std::optional<types::ValueView> value;
  if (traits.kind == types::ValueKind::kBoolean) {
    value = CastToBoolean(text);
  } else if (traits.kind == types::ValueKind::kExact) {
    value = CastToExact(text, traits);
  } else if (types::IsInstant(traits.kind)) {
    value = CastToInstant(text, type, traits);
  } else {
    value = ParseValue(text, type, BlobText::kEscaped, scratch);
  }
  if (!value) return std::nullopt;
  std::string shown = FormatValue(*value, type, BlobText::kEscaped);
  // Reading it back shows whether it is in the type's range.
  if (!ParseValue(shown, type, BlobText::kEscaped, scratch)) return std::nullopt;
  return shown;
}

}  // namespace skipstone::ducklake
