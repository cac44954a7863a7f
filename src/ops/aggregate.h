// The aggregate functions, with DuckDB's types and meaning.
#pragma once

#include <cstdint>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::ops {

// All but kCountRows leave out nulls. Of no values, the counts are 0, kTotal is 0, kCollect is an
// empty list, and the others are null.
enum class AggregateKind : uint8_t {
  kCountRows,
  kCount,
  kSum,          // A double, or exact: a decimal of 38 digits.
  kTotal,        // Cypher's sum. As kSum, but an int64 for integers.
  kAverage,      // A double.
  kAverageTime,  // Of timestamps, times or durations, in their type.
  kMinimum,
  kMaximum,
  kCollect,  // A list, in the order in which one worker saw the values.
};

struct Aggregate {
  bool operator==(const Aggregate&) const = default;

  AggregateKind kind = AggregateKind::kCountRows;
  int column = -1;  // Of its argument, among those that the sink is given.
  bool distinct = false;
  // A promise that the argument is an integer in [0, 2^32), which makes `distinct` faster.
  bool narrow = false;
};

// An error if the function takes no such argument. `argument` is ignored for kCountRows.
Result<TypePtr> ResultTypeOf(AggregateKind kind, const TypePtr& argument);

}  // namespace skipstone::ops
