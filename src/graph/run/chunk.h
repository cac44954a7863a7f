// Some rows of a running query, by column.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/run/values.h"

namespace skipstone::graph {

struct MatchChunk {
  // Only these rows, in this order.
  MatchChunk Select(std::span<const uint32_t> rows) const;

  int64_t size = 0;
  // One column for each variable, then those for the edges of paths. One that is not bound yet, or
  // that nothing needs any more, is empty.
  std::vector<std::vector<ElementId>> ids;
  std::vector<Values> inputs;  // What an earlier stage computed.
};

// Rows of a chunk or a result, and groups, are numbered in 32 bits.
inline constexpr int64_t kMaxResultRows = INT32_MAX;

// These two give such rows, or with ElementId a table's elements.
// The positions of the flags that are set. REQUIRES: each is 0 or 1.
template <typename Number = uint32_t>
std::vector<Number> PositionsOf(std::span<const uint8_t> flags);
// begin, begin + 1, ... end - 1.
template <typename Number = uint32_t>
std::vector<Number> Sequence(int64_t begin, int64_t end);

std::vector<ElementId> Pick(std::span<const ElementId> ids, std::span<const uint32_t> rows);

}  // namespace skipstone::graph
