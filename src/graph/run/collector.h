// Holds the rows of a result, and applies DISTINCT, ORDER BY, SKIP and LIMIT.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/cypher/bound_query.h"
#include "graph/run/allowance.h"
#include "graph/run/evaluator.h"

namespace skipstone::graph {

// A row is its elements and Projection::columns. Under a limit it holds about twice as many rows
// as are wanted. Not thread-safe: each thread fills its own, and they are merged.
class Collector {
 public:
  // REQUIRES: the projection and the operation outlive this.
  Collector(const Projection& projection, int num_columns, Operation& operation);

  // No further row could change the result.
  bool is_full() const { return projection_.order.empty() && size_ >= wanted_; }

  Status Add(MatchChunk& chunk, const ElementReaders& readers);
  Status Merge(const Collector& other);
  // The numbers of the rows of the result, in its order.
  Result<std::vector<uint32_t>> Finish();
  // Their text lives as long as this does, if nothing more is added.
  MatchChunk Rows(std::span<const uint32_t> rows) const;

 private:
  using Columns = std::span<const Values* const>;

  int Compare(Columns a, int64_t i, Columns b, int64_t j) const;
  std::vector<const Values*> HeldColumns() const;
  std::vector<uint8_t> CouldBeWanted(const Values& first_key) const;
  // The chunk's inputs are Projection::columns.
  Status Admit(MatchChunk chunk);
  void Hold(const MatchChunk& chunk);
  void DropUnwanted();
  Status Sort(std::vector<uint32_t>& rows) const;

  const Projection& projection_;
  Operation& operation_;
  int64_t wanted_;  // With those to be skipped.
  VariableSet variables_ = 0;
  int64_t size_ = 0;
  std::vector<std::vector<ElementId>> ids_;
  std::vector<HeldValues> columns_;
  KeyTable seen_;
  int64_t bound_ = -1;  // A held row that a new one must come before, once there are enough.
  Allowance allowance_;
};

}  // namespace skipstone::graph
