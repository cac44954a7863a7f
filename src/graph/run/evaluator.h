// Computes expressions for the rows of one chunk.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/cypher/expression.h"
#include "graph/run/chunk.h"
#include "graph/run/element_reader.h"

namespace skipstone::graph {

// One for each variable.
using ElementReaders = std::vector<std::shared_ptr<ElementReader>>;

// Fetches each variable's properties at most once. The text that it gives lives as long as it does.
class ChunkEvaluator {
 public:
  // REQUIRES: all three outlive this, and the chunk changes only through Keep().
  ChunkEvaluator(MatchChunk& chunk, const ElementReaders& readers, Operation& operation)
      : chunk_(chunk), readers_(readers), operation_(operation) {}

  // REQUIRES: it holds no aggregate.
  Result<Values> Evaluate(const CypherExpression& expression);
  // As a column of the result. Properties keep their types, and an element is a struct of them.
  Result<ArrayPtr> Output(const CypherExpression& expression);

  // These narrow the chunk: to the rows whose flag is set, and to those where it is true.
  void Keep(std::span<const uint8_t> flags);
  Status KeepWhere(const CypherExpression& condition);

 private:
  Result<const scan::StoredRows*> Fetched(int variable);
  Result<Values> Property(const CypherExpression& property);
  Result<ArrayPtr> PropertyArray(int variable, int column);
  Result<Values> Apply(const CypherExpression& expression);
  Result<Values> FindInList(const CypherExpression& expression, const Values& sought);
  Result<Values> Coalesce(const CypherExpression& expression);

  MatchChunk& chunk_;
  const ElementReaders& readers_;
  Operation& operation_;
  std::vector<scan::StoredRows> fetched_;
  TextArena arena_;
};

// The columns of `variable`'s table that evaluating `expression` fetches, added to `columns`.
// `as_output` is for ChunkEvaluator::Output().
void AddFetchedColumns(const CypherExpression& expression, int variable, const GraphTable& table,
                       bool as_output, std::vector<int>& columns);

// The type of ChunkEvaluator::Output(). `tables` are the graph's.
TypePtr OutputType(const CypherExpression& expression, std::span<const GraphTable> tables);

}  // namespace skipstone::graph
