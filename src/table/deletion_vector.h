// Decoding Roaring bitmaps, and the deletion vectors that wrap 64-bit ones.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace skipstone::table {

// The positions in a whole file's `bytes`, strictly ascending. Refuses a position at or past
// `data_rows`, the length of the data file, which also bounds the memory used.
Result<std::vector<int64_t>> DecodeDeletionVector(std::string_view bytes, int64_t data_rows);

// The same for a vector without the size before it and the checksum after it.
Result<std::vector<int64_t>> DecodeBareVector(std::string_view bytes, int64_t data_rows);

// The same for a bare 32-bit bitmap in the portable format, all of whose members are below `end`.
// More than `most` members are a CapacityError.
Result<std::vector<int64_t>> DecodeRoaring(std::string_view bytes, int64_t end,
                                           int64_t most = INT64_MAX);

}  // namespace skipstone::table
