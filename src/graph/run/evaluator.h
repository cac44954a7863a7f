// Computes values for the rows of one chunk. It supplies the variables, and expr/ does the rest.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "expr/evaluator.h"
#include "graph/plan/stage_plan.h"

namespace skipstone::graph {

// Fetches each variable's properties at most once, and leaves what it derives in the chunk.
class ChunkEvaluator final : private expr::ColumnSource {
 public:
  // REQUIRES: both outlive this, the chunk has rows, and it loses rows only through Keep().
  ChunkEvaluator(Chunk& chunk, const StagePlan& plan) : chunk_(chunk), plan_(plan) {}

  Result<expr::Vector> Evaluate(const Value& value);
  // The values of one variable.
  Result<expr::Vector> Read(int variable);
  Status Assign(const Assignment& assignment);

  // These narrow the chunk: to these rows, which ascend, and to those where it is true.
  Status Keep(std::span<const uint32_t> rows);
  Status KeepWhere(const Value& condition);

 private:
  // The values of a variable for only some of the rows.
  struct Partial {
    std::vector<int32_t> positions;  // By row, or -1.
    expr::Vector values;
  };

  expr::Batch AsBatch() { return {.rows = chunk_.size, .source = this}; }
  Result<expr::Vector> ReadColumn(int variable, const ArrayPtr& selection) override;
  Status Derive(int variable);
  Result<expr::Vector> Compute(int number, const Variable& variable);
  Result<expr::Vector> Property(const Variable& property);

  Chunk& chunk_;
  const StagePlan& plan_;
  std::map<int, std::vector<VariableReader::Part>> fetched_;  // By owner.
  std::map<int, Partial> partial_;                            // By variable.
};

}  // namespace skipstone::graph
