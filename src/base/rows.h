// The rows, or values, that one call of a decoder is asked for.
#pragma once

#include <algorithm>
#include <cstdint>

namespace skipstone {

// A view of ascending numbers: base + offsets[i], or base + i if there are no offsets.
struct Rows {
  int64_t base = 0;
  int64_t count = 0;
  const uint32_t* offsets = nullptr;

  bool dense() const { return offsets == nullptr; }
  int64_t operator[](int64_t i) const { return base + (dense() ? i : offsets[i]); }
  int64_t back() const { return (*this)[count - 1]; }

  Rows Slice(int64_t start, int64_t length) const {
    return dense() ? Rows{base + start, length} : Rows{base, length, offsets + start};
  }
  // The same rows, counted from `origin`.
  Rows From(int64_t origin) const { return {base - origin, count, offsets}; }

  // How many of them are below `limit`.
  int64_t CountBelow(int64_t limit) const {
    if (dense()) return std::clamp<int64_t>(limit - base, 0, count);
    return std::lower_bound(offsets, offsets + count, limit - base) - offsets;
  }
};

}  // namespace skipstone
