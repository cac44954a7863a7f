// A vector as a set.
#pragma once

#include <algorithm>
#include <vector>

namespace skipstone {

// Leaves each value once, ascending.
template <typename T>
void SortUnique(std::vector<T>& values) {
  if (!std::ranges::is_sorted(values)) std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

}  // namespace skipstone
