// Picking values that lie close together, by decoding their neighbours too.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/rows.h"

namespace skipstone::parquet {

// read_all(rows, to) decodes at most kStretch dense rows, and may write kSlack values past them.
// False once it is. REQUIRES: `positions` are not dense.
template <int64_t kStretch, int64_t kSlack = 0, typename T, typename ReadAll>
bool PickFromStretches(const Rows& positions, T* out, const ReadAll& read_all) {
  std::array<T, kStretch + kSlack> stretch;  // NOLINT: written before it is read.
  for (Rows rest = positions; rest.count > 0;) {
    const int64_t count =
        rest.Slice(0, std::min(rest.count, kStretch)).CountBelow(rest[0] + kStretch);
    if (!read_all(Rows{rest[0], rest[count - 1] + 1 - rest[0]}, stretch.data())) return false;
    const size_t first = rest.offsets[0];
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) out[i] = stretch[rest.offsets[i] - first];
    out += count;
    rest = rest.Slice(count, rest.count - count);
  }
  return true;
}

}  // namespace skipstone::parquet
