// Some rows of a running query, by column.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "expr/vector.h"
#include "graph/values/elements.h"
#include "ops/cells.h"

namespace skipstone::graph {

// It has a place for each of the query's variables. One that is not bound yet, or that nothing
// needs any more, is empty.
struct Chunk {
  Chunk(int64_t rows, size_t variables) : size(rows), ids(variables) {}

  bool Has(int variable) const { return !ids[variable].empty() || HasValues(variable); }
  bool HasValues(int variable) const { return !values.empty() && values[variable].values(); }
  void SetValues(int variable, expr::Vector column);
  // Stores ids if the column is of elements.
  void Set(int variable, expr::Vector column, bool of_elements);
  // Empties all others. REQUIRES: `variables` ascend.
  void KeepOnly(std::span<const int> variables);

  // Gives this chunk those of `variables` that `from` has, at these of its rows.
  Status Fill(const Chunk& from, std::span<const uint32_t> rows, std::span<const int> variables);
  // Only these rows, in this order.
  Result<Chunk> Select(std::span<const uint32_t> rows) const;
  Result<Chunk> Slice(int64_t begin, int64_t end) const;
  // REQUIRES: there is at least one, and they have the same variables.
  static Result<Chunk> Concatenate(std::vector<Chunk> pieces);

  int64_t size = 0;
  // Nodes and relationships are plain integers, for the sake of hops.
  std::vector<std::vector<ElementId>> ids;
  // All else, and copies of ids that an expression has read. Empty until there is any.
  std::vector<expr::Vector> values;
};

using ChunkSink = std::function<Status(Chunk&)>;

// For a hash table. It views the ids.
inline ops::Cells CellsOf(std::span<const ElementId> ids) {
  return {.words = reinterpret_cast<const int64_t*>(ids.data())};
}

std::vector<ElementId> Pick(std::span<const ElementId> ids, std::span<const uint32_t> rows);

// Adds `first` plus the position of each flag that is set. REQUIRES: each is 0 or 1.
template <typename Number>
void AddPositions(std::span<const uint8_t> flags, Number first, std::vector<Number>& positions) {
  const size_t before = positions.size();
  positions.resize(std::reduce(flags.begin(), flags.end(), before + 1, std::plus<size_t>()));
  Number* next = positions.data() + before;
  for (Number i = 0; i < flags.size(); ++i) {
    *next = first + i;
    next += flags[i];
  }
  positions.pop_back();
}

}  // namespace skipstone::graph
