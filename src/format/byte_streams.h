// Byte stream split, which stores the first bytes of all values, then the second bytes, and so on.
#pragma once

#include <cstdint>

#include "base/rows.h"

namespace skipstone::format {

// Writes the values at `positions` to `out`, of the `count` that `streams` holds.
void JoinByteStreams(const uint8_t* streams, int64_t count, int width, const Rows& positions,
                     uint8_t* out);

}  // namespace skipstone::format
