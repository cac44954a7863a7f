// Decoding DuckLake's deletion vectors: 64-bit Roaring bitmaps of deleted positions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace skipstone::table {

// The positions in a whole file's `bytes`, strictly ascending. Refuses a position at or past
// `data_rows`, the length of the data file, which also bounds the memory used.
Result<std::vector<int64_t>> DecodeDeletionVector(std::string_view bytes, int64_t data_rows);

}  // namespace skipstone::table
