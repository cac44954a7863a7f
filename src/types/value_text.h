// Values as the text that DuckDB displays, such as 1.50 or {'a': 'it\'s', 'b': [x, 'y,z']}.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "types/cell_reader.h"

namespace skipstone::types {

enum class BlobText : uint8_t {
  kRaw,      // The bytes themselves.
  kEscaped,  // As \x00a.
  kHex,
};

// REQUIRES: the row is not null, and `domain` is that of the reader's array.
ValueView ValueAt(const CellReader& cells, Domain domain, int64_t row);

// REQUIRES: `value` is of the type's domain.
std::string FormatValue(const ValueView& value, const arrow::DataType& type, BlobText blobs);

// Whether text that stands inside a nested value gets quotes.
bool NeedsQuotes(std::string_view text);
std::string InDisplayQuotes(std::string_view text);

bool CanDisplay(const arrow::DataType& type);
// Nothing for a null. REQUIRES: CanDisplay() of the type.
std::optional<std::string> DisplayText(const arrow::ArrayData& values, int64_t row);

}  // namespace skipstone::types
