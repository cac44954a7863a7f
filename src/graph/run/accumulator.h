// The running value of one aggregate, for every group.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "graph/cypher/expression.h"

namespace skipstone::graph {

// Not thread-safe: each thread fills its own, and they are merged.
class Accumulator {
 public:
  // REQUIRES: `call` outlives this. Groups fit 32 bits, and so do elements unless `wide_ids`.
  Accumulator(const CypherExpression& call, bool wide_ids);

  int64_t memory_bytes() const;
  void Resize(int64_t groups);

  // Row i belongs to groups[i]. `argument` is null for count(*).
  void Add(std::span<const uint64_t> groups, const Values* argument);
  // Group i of `other` is groups[i] here.
  void Merge(const Accumulator& other, std::span<const uint64_t> groups);
  // The text lives as long as this does.
  Result<Values> Results(int64_t begin, int64_t end) const;

 private:
  void AddDistinct(std::span<const uint64_t> groups, const Values& argument);
  void AddEach(std::span<const uint64_t> groups, const Values& argument);
  Values Extremes(int64_t begin, int64_t end) const;

  const CypherExpression* call_;
  CypherType argument_;
  std::vector<int64_t> counts_;  // Of the values that are not null.
  // At most one of these four is in use.
  std::vector<types::Int128> sums_;
  std::vector<long double> float_sums_;
  std::vector<int64_t> extreme_words_;
  std::vector<std::string> extreme_texts_;
  int64_t text_bytes_ = 0;
  KeyTable seen_;  // For DISTINCT: each group and value seen.
  bool packed_;    // A group and an element share one word there.
};

}  // namespace skipstone::graph
