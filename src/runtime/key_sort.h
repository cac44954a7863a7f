// A stable sort of rows by long keys, which can be interrupted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/operation.h"

namespace skipstone::runtime {

// Word number `depth` of a row's key, or nothing past its end. Keys compare word by word.
// REQUIRES: no key is a prefix of another.
using KeyWords = std::function<std::optional<uint64_t>(int64_t row, int64_t depth)>;

// The numbers from 0 to `rows` - 1, by their keys. Those that tie keep their order.
Result<std::vector<int64_t>> SortByKeys(int64_t rows, const KeyWords& words, Operation& operation);

// The word of a key that is a byte string. The last is filled with zeros.
inline std::optional<uint64_t> WordOf(std::string_view key, int64_t depth) {
  const int64_t left = std::ssize(key) - (8 * depth);
  if (left <= 0) return std::nullopt;
  uint64_t word = 0;
  std::memcpy(&word, key.data() + (8 * depth), std::min<int64_t>(left, 8));
  return __builtin_bswap64(word);
}

}  // namespace skipstone::runtime
