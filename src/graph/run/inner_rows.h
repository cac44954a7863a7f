// The values that take rows of their own to compute: one for each item of a list, or for each match
// of a subquery.
#pragma once

#include <span>

#include "graph/plan/stage_plan.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {

// Each gives a value for each row of `outer`.
Result<expr::Vector> RunComprehension(const StagePlan& plan, const Variable& variable,
                                      const Chunk& outer, const ListColumn& lists);
Result<expr::Vector> RunReduce(const StagePlan& plan, const Variable& variable, const Chunk& outer,
                               const ListColumn& lists, const expr::Vector& firsts);
Result<expr::Vector> RunSubquery(const StagePlan& plan, int variable, const Chunk& outer);

// Gives `sink` a row for each item, at most `chunk_rows` at a time: the `variables` of its list's
// row, the item, and that row's number in the variable `origin` unless that is -1.
Status ForEachItem(const StagePlan& plan, const Chunk& outer, const ListColumn& lists,
                   std::span<const int> variables, int item, int origin, int64_t chunk_rows,
                   const ChunkSink& sink);

// The first rows of a branch.
Result<Chunk> EnterBranch(const StagePlan& plan, const Branch& branch, const Chunk& outer,
                          int64_t begin, int64_t end);

}  // namespace skipstone::graph
