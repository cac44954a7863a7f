// Sorts matches into groups, and keeps each group's aggregates.
#pragma once

#include <vector>

#include "graph/cypher/bound_query.h"
#include "graph/run/accumulator.h"
#include "graph/run/allowance.h"
#include "graph/run/evaluator.h"

namespace skipstone::graph {

// Not thread-safe: each thread fills its own, and they are merged.
class Grouper {
 public:
  // REQUIRES: `projection` and `operation` outlive this. Elements fit 32 bits unless `wide_ids`.
  Grouper(const Projection& projection, bool wide_ids, Operation& operation);

  // Without keys there is one group, even of no rows.
  int64_t num_groups() const { return projection_.group_keys.empty() ? 1 : keys_.size(); }
  int64_t memory_bytes() const { return allowance_.bytes(); }

  Status Add(MatchChunk& chunk, const ElementReaders& readers);
  Status Merge(const Grouper& other);
  // The groups as rows. Their text lives as long as this does.
  Result<MatchChunk> Groups(int64_t begin, int64_t end, int num_columns) const;

 private:
  Result<std::vector<uint64_t>> NumberGroups(KeyTable::Keys keys, int64_t rows);
  Status Account();

  const Projection& projection_;
  Operation& operation_;
  KeyTable keys_;
  std::vector<Accumulator> accumulators_;
  Allowance allowance_;
};

}  // namespace skipstone::graph
