// DuckDB's cast from text, which takes more spellings than it writes, and rounds.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <string_view>

#include "types/numbers.h"
#include "types/value_type.h"

namespace skipstone::types {

class TextCaster {
 public:
  // REQUIRES: `type` has a domain, and is not a string type.
  explicit TextCaster(const arrow::DataType& type)
      : traits_(ValueTypeOf(type)), range_(FiniteKeysOf(type)) {}

  // Nothing if `text` spells no value of the type. Bytes stay valid until the next call, and
  // only while this caster lives, so it cannot be a temporary.
  std::optional<ValueView> Cast(std::string_view text) &;

 private:
  std::optional<Int128> ToKey(std::string_view text) const;

  ValueType traits_;
  KeyRange range_;
  std::string bytes_;
};

// An instant in ticks of `type`. Seconds and milliseconds are rounded, and other units are cut.
Int128 InstantToTicks(Int128 nanos, const ValueType& type);

}  // namespace skipstone::types
