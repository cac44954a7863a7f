// The FastLanes layout, in which Lance packs integers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/rows.h"

namespace skipstone::lance {

inline constexpr int64_t kPackedGroup = 1024;

constexpr int64_t PackedGroupBytes(int packed_bits) { return kPackedGroup / 8 * packed_bits; }

// Writes the values at `picks` of one group to `out`, as integers of `bits` bits.
// REQUIRES: `bits` is 8, 16, 32 or 64, and `packed_bits` at most that.
void Unpack(const uint8_t* group, int bits, int packed_bits, const Rows& picks, uint8_t* out);

// The integers from `first` to `first + span`, in the bits that store them. It may wrap around, as
// a range of signed integers that holds 0 does.
struct WordRange {
  uint64_t first = 0;
  uint64_t span = 0;
};

// Finds the values of one group that lie in `range`, and stores none of the others. Writes their
// positions to `found`, ascending, and gives how many they are. Unset if they do not all fit, or
// take no bits. REQUIRES: as for Unpack().
std::optional<int64_t> FindPacked(const uint8_t* group, int bits, int packed_bits, WordRange range,
                                  std::span<uint32_t> found);

}  // namespace skipstone::lance
