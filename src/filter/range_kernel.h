// The vector loops of evaluation. Each changes some bytes of `out`, one per row, and keeps the
// rest.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>

#include "types/domain.h"

namespace skipstone::filter {

bool CanMarkRange(arrow::Type::type layout);

// Writes `code` for the rows whose key is in [first, last], whether they are null or not.
// REQUIRES: CanMarkRange(layout), and both ends are keys of values of the type other than NaN.
void MarkRange(const arrow::ArrayData& array, arrow::Type::type layout, types::Int128 first,
               types::Int128 last, uint8_t code, std::span<uint8_t> out);

// Writes `code` for the rows whose bit, counted from `offset`, equals `wanted`.
void MarkBits(const uint8_t* bits, int64_t offset, bool wanted, uint8_t code,
              std::span<uint8_t> out);

// Lowers each byte of `out` to that of `other`, or if `raise`, raises it.
void MergeCodes(const uint8_t* other, bool raise, std::span<uint8_t> out);

}  // namespace skipstone::filter
