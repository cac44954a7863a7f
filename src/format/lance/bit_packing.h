// The FastLanes layout, in which Lance packs integers.
#pragma once

#include <cstdint>

#include "base/rows.h"

namespace skipstone::lance {

inline constexpr int64_t kPackedGroup = 1024;

constexpr int64_t PackedGroupBytes(int packed_bits) { return kPackedGroup / 8 * packed_bits; }

// Writes the values at `picks` of one group to `out`, as integers of `bits` bits.
// REQUIRES: `bits` is 8, 16, 32 or 64, and `packed_bits` at most that.
void Unpack(const uint8_t* group, int bits, int packed_bits, const Rows& picks, uint8_t* out);

}  // namespace skipstone::lance
