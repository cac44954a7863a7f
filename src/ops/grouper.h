// GROUP BY: sorts rows into groups, and keeps each group's aggregates.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ops/aggregate.h"
#include "ops/sink.h"

namespace skipstone::ops {

struct Grouping {
  std::vector<TypePtr> types;  // Of the columns that the sink is given. None is a dictionary type.
  int num_keys = 0;            // The first columns are the keys.
  std::vector<Aggregate> aggregates;
};

// Its result has the keys and then the aggregates, and a row for each group, in no promised order.
// Null is a key like any other. Without keys there is one group, even of no rows.
class Grouper : public Sink {
 public:
  // As Consume(), where row i stands for repeats[i] equal rows.
  // REQUIRES: every aggregate is a count, a minimum or a maximum. A row that stands for none is
  // equal to one that stands for some.
  virtual Status ConsumeRepeated(Columns columns, std::span<const int64_t> repeats) = 0;
};

// REQUIRES: the arguments outlive it, the types are holdable, and ResultTypeOf() accepts each
// aggregate. For `share`, see Allowance.
std::unique_ptr<Grouper> MakeGrouper(const Grouping& grouping, Operation& operation,
                                     runtime::MemoryBudget* share = nullptr);

}  // namespace skipstone::ops
