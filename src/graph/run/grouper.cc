#include "graph/run/grouper.h"

namespace skipstone::graph {

Grouper::Grouper(const Projection& projection, bool wide_ids, Operation& operation)
    : projection_(projection),
      operation_(operation),
      allowance_(operation.runtime().budget, "the groups of this query") {
  for (const CypherExpression& call : projection.aggregates) {
    accumulators_.emplace_back(call, wide_ids).Resize(num_groups());
  }
}

Result<std::vector<uint64_t>> Grouper::NumberGroups(KeyTable::Keys keys, int64_t rows) {
  if (keys.empty()) return std::vector<uint64_t>(rows);
  std::vector<uint64_t> groups = keys_.Insert(keys);
  if (num_groups() > kMaxResultRows) {
    return Error(ErrorKind::kQuery, "a query may have at most ", kMaxResultRows, " groups");
  }
  for (Accumulator& accumulator : accumulators_) accumulator.Resize(num_groups());
  return groups;
}

Status Grouper::Account() {
  int64_t bytes = keys_.memory_bytes();
  for (const Accumulator& accumulator : accumulators_) bytes += accumulator.memory_bytes();
  return allowance_.Hold(bytes);
}

Status Grouper::Add(MatchChunk& chunk, const ElementReaders& readers) {
  ChunkEvaluator evaluator(chunk, readers, operation_);
  std::vector<Values> keys;
  for (const CypherExpression& key : projection_.group_keys) {
    ARROW_ASSIGN_OR_RAISE(keys.emplace_back(), evaluator.Evaluate(key));
  }
  ARROW_ASSIGN_OR_RAISE(const auto groups, NumberGroups(PointersTo(keys), chunk.size));
  const CypherExpression* last = nullptr;
  Values argument;
  for (size_t i = 0; i < accumulators_.size(); ++i) {
    const std::vector<CypherExpression>& operands = projection_.aggregates[i].operands;
    if (!operands.empty() && (last == nullptr || !last->SameAs(operands[0]))) {
      last = operands.data();
      ARROW_ASSIGN_OR_RAISE(argument, evaluator.Evaluate(*last));
    }
    accumulators_[i].Add(groups, operands.empty() ? nullptr : &argument);
  }
  return Account();
}

Status Grouper::Merge(const Grouper& other) {
  if (other.num_groups() == 0) return Status::OK();
  std::vector<const Values*> keys;
  keys.reserve(projection_.group_keys.size());
  for (int i = 0; i < std::ssize(projection_.group_keys); ++i)
    keys.push_back(&other.keys_.column(i));
  ARROW_ASSIGN_OR_RAISE(const auto groups, NumberGroups(keys, other.num_groups()));
  ARROW_RETURN_NOT_OK(operation_.ParallelFor(
      runtime::Pool::kCpu, std::ssize(accumulators_), other.memory_bytes() >> 20, [&](int64_t i) {
        accumulators_[i].Merge(other.accumulators_[i], groups);
        return Status::OK();
      }));
  return Account();
}

Result<MatchChunk> Grouper::Groups(int64_t begin, int64_t end, int num_columns) const {
  MatchChunk chunk{end - begin, std::vector<std::vector<ElementId>>(num_columns)};
  for (int i = 0; i < std::ssize(projection_.group_keys); ++i) {
    const Values& values = chunk.inputs.emplace_back(keys_.column(i).Slice(begin, end));
    if (const CypherExpression& key = projection_.group_keys[i]; key.type.is_element()) {
      chunk.ids[key.variable].assign(values.words.begin(), values.words.end());
    }
  }
  for (const Accumulator& accumulator : accumulators_) {
    ARROW_ASSIGN_OR_RAISE(chunk.inputs.emplace_back(), accumulator.Results(begin, end));
  }
  return chunk;
}

}  // namespace skipstone::graph
