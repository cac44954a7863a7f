// Writing single values as the text that text_value.h reads.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>

#include "sources/ducklake/text/text_value.h"
#include "types/cell_reader.h"

namespace skipstone::ducklake {

// Whether a date or timestamp is `infinity` or `-infinity`.
bool IsInfinite(types::Int128 ticks, const arrow::DataType& type);

struct CivilDate {
  int64_t year = 0;  // 0 is 1 BC.
  int64_t month = 0;
  int64_t day = 0;
};
CivilDate CivilDateOf(int64_t days_since_1970);

// REQUIRES: the row is not null, and `domain` is that of the reader's array.
types::ValueView ValueAt(const types::CellReader& cells, types::Domain domain, int64_t row);

// As DuckDB displays a value of `type`. REQUIRES: `value` is of the type's domain.
std::string FormatValue(const types::ValueView& value, const arrow::DataType& type, BlobText blobs);

// As a catalog's statistics hold a bound. Text is cut before it gets long or meets a NUL, and a max
// that was cut is then raised, which is not always possible. REQUIRES: bytes that are as long as
// LeafSummary::kLongestBound may be a prefix of the real bound, and shorter ones are all of it.
std::string FormatMin(const types::ValueView& value, const arrow::DataType& type);
std::optional<std::string> FormatMax(const types::ValueView& value, const arrow::DataType& type);

}  // namespace skipstone::ducklake
