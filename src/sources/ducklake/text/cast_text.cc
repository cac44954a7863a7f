#include "sources/ducklake/text/cast_text.h"

#include <arrow/type.h>

#include "base/text.h"
#include "sources/ducklake/text/value_text.h"
#include "types/cast_text.h"

namespace skipstone::ducklake {

std::optional<std::string> CastText(std::string_view text, const arrow::DataType& type) {
  const types::ValueType traits = types::ValueTypeOf(type);
  if (traits.kind == types::ValueKind::kString || traits.domain == types::Domain::kNone)
    return std::string(text);
  std::string scratch;
  types::TextCaster caster(type);
  // A column of times may be one of times with an offset, which are stored in UTC.
  const std::optional<types::ValueView> value =
      traits.kind == types::ValueKind::kTime
          ? ParseValue(TrimSpaces(text), type, BlobText::kEscaped, scratch)
          : caster.Cast(text);
  if (!value) return std::nullopt;
  return types::FormatValue(*value, type, BlobText::kEscaped);
}

}  // namespace skipstone::ducklake
