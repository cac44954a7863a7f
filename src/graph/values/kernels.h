// The kernels of Cypher's lists, maps and elements. The binder has checked their arguments' types.
// Arguments come as they are, so a long list that many rows share is not copied for each.
#pragma once

#include <cstdint>
#include <span>

#include "expr/vector.h"
#include "runtime/operation.h"

namespace skipstone::graph {

struct KernelCall {
  std::span<const expr::Vector> args;  // Every index or bound is an int64.
  int64_t rows = 0;
  const TypePtr& type;  // Of the result.
  Operation& operation;
};

using ValueKernel = Result<expr::Vector> (*)(const KernelCall& call);

// Of one or more values of one type.
Result<expr::Vector> MakeLists(const KernelCall& call);
// Of lists of one type. Null if any is.
Result<expr::Vector> JoinLists(const KernelCall& call);
// Of a first and a last number, and a step.
Result<expr::Vector> MakeRanges(const KernelCall& call);
Result<expr::Vector> SizesOfLists(const KernelCall& call);
// Of a list and an index, which counts from the end if it is negative.
Result<expr::Vector> ItemsOfLists(const KernelCall& call);
// Of a list, two such indices and a step. A step of -1 gives the same items backward.
Result<expr::Vector> SliceLists(const KernelCall& call);
// Of a list of booleans and two numbers: whether so few and so many are true. Null if the nulls
// among them leave that open.
Result<expr::Vector> CountTruths(const KernelCall& call);
// `value IN list`, where the items have the value's type, and it is neither a float nor nested.
Result<expr::Vector> FindInLists(const KernelCall& call);

// Of a list of doubles without nulls, and a share between 0 and 1: the two kinds of percentile. The
// first gives the position of its item.
Result<expr::Vector> PercentilePositions(const KernelCall& call);
Result<expr::Vector> InterpolatePercentiles(const KernelCall& call);
// Of such a list, and what to take from its size before dividing by it: the standard deviation.
Result<expr::Vector> DeviationsOfLists(const KernelCall& call);

// Of its values.
Result<expr::Vector> MakeMaps(const KernelCall& call);
// Of a map, and the constant position of a key.
Result<expr::Vector> FieldsOfMaps(const KernelCall& call);

// The number of each element's table.
Result<expr::Vector> TablesOfElements(const KernelCall& call);
// Its number within that table.
Result<expr::Vector> NumbersOfElements(const KernelCall& call);

}  // namespace skipstone::graph
