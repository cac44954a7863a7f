// The running state of an aggregate, for every group of a grouper.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "ops/aggregate.h"
#include "ops/allowance.h"
#include "ops/cells.h"

namespace skipstone::ops {

// A grouper works on this many rows at a time, so that their cells stay in the processor's cache.
inline constexpr int64_t kBlockRows = 2048;

// The group of each of some rows.
struct Groups {
  uint64_t operator[](int64_t row) const { return numbers == nullptr ? 0 : numbers[row]; }

  const uint64_t* numbers = nullptr;  // Null for a grouper without keys.
  int64_t rows = 0;
  const int64_t* repeats = nullptr;  // If set, how many rows each stands for.
};

// It charges the budget before it grows.
class Accumulator {
 public:
  // Aggregates of one family, such as a column's sum and average, can share an accumulator.
  static AggregateKind FamilyOf(AggregateKind kind);
  // REQUIRES: ResultTypeOf() accepts the aggregate, which is not kCountRows.
  static std::unique_ptr<Accumulator> Make(const Aggregate& aggregate, const TypePtr& argument,
                                           Allowance allowance);
  virtual ~Accumulator() = default;

  int64_t memory_bytes() const { return allowance_.bytes(); }

  virtual Status Resize(int64_t groups) = 0;
  virtual Status Add(Groups groups, const Cells& values) = 0;
  // Group i of `other` is groups[i] here.
  virtual Status Merge(const Accumulator& other, Groups groups) = 0;
  virtual Status Finish() { return Status::OK(); }
  // For the groups from `begin` on, which had `rows` rows each.
  virtual Result<ArrayPtr> Results(AggregateKind kind, int64_t begin,
                                   std::span<const int64_t> rows) const = 0;

 protected:
  Accumulator(TypePtr argument, Allowance allowance)
      : argument_(std::move(argument)), allowance_(std::move(allowance)) {}

  TypePtr argument_;
  Allowance allowance_;
};

// Adds each row to the count of its group.
void CountRows(Groups groups, std::span<int64_t> counts);

}  // namespace skipstone::ops
