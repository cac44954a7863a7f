#include "graph/run/stage_rows.h"

#include <algorithm>
#include <span>
#include <utility>

#include "graph/run/evaluator.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {
namespace {

// A sink copies each row's values before it counts them, so long shared ones go a few at a time.
Status ConsumeInSlices(ops::Sink& sink, std::span<const expr::Vector> columns, int64_t rows,
                       Operation& operation) {
  constexpr int64_t kSliceBytes = 1 << 20;
  int64_t bytes = 0;
  for (const expr::Vector& column : columns) bytes += BytesToFlatten(column);
  if (bytes <= kSliceBytes) return sink.Consume(columns, rows);
  const int64_t step = std::max<int64_t>(1, rows / (bytes / kSliceBytes));
  for (int64_t begin = 0; begin < rows; begin += step) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    const int64_t count = std::min(step, rows - begin);
    std::vector<expr::Vector> slices;
    slices.reserve(columns.size());
    for (const expr::Vector& column : columns) slices.push_back(column.Slice(begin, count));
    ARROW_RETURN_NOT_OK(sink.Consume(slices, count));
  }
  return Status::OK();
}

}  // namespace

StageSink::StageSink(const StagePlan& plan)
    : query_(plan.query),
      ending_(plan.stage.ending),
      operation_(plan.operation()),
      sinks_(operation_.runtime().cpu.size()) {
  std::vector<TypePtr> types;
  for (const auto& [variable, value] : ending_.columns) {
    types.push_back(value.expr->type);
    if (variable >= 0) variables_.push_back(variable);
  }
  for (const int variable : plan.carried) {
    types.push_back(plan.variable(variable).type.arrow);
    variables_.push_back(variable);
  }
  variables_.insert(variables_.end(), ending_.results.begin(), ending_.results.end());
  if (!ending_.groups()) {
    ordering_ = {std::move(types), ending_.order, ending_.distinct_on, ending_.skip, ending_.limit};
    return;
  }
  grouping_ = {std::move(types), ending_.num_keys, ending_.aggregates};
  const bool has_wide_ids = std::ranges::any_of(plan.sources.loaded, [](const LoadedTable* table) {
    return table != nullptr && table->wide_ids;
  });
  for (ops::Aggregate& aggregate : grouping_.aggregates) aggregate.narrow &= !has_wide_ids;
}

std::unique_ptr<ops::Sink> StageSink::NewSink() const {
  if (ending_.groups()) return ops::MakeGrouper(grouping_, operation_);
  return std::make_unique<ops::Sorter>(ordering_, operation_);
}

Result<bool> StageSink::Add(const StagePlan& plan, int worker, Chunk& chunk) {
  std::unique_ptr<ops::Sink>& sink = sinks_[worker];
  if (!sink) sink = NewSink();
  ChunkEvaluator evaluator(chunk, plan);
  std::vector<expr::Vector> columns(ending_.columns.size());
  // Most rows lose by the first sort key, and need no other.
  if (!ending_.order.empty() && ending_.limit) {
    const int first = ending_.order[0].column;
    ARROW_ASSIGN_OR_RAISE(const expr::Vector keys,
                          evaluator.Evaluate(ending_.columns[first].value));
    const std::vector<uint32_t> rows = static_cast<ops::Sorter&>(*sink).Contenders(keys);
    if (rows.empty()) return true;
    ARROW_RETURN_NOT_OK(evaluator.Keep(rows));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr selection, expr::MakeSelection(rows));
    ARROW_ASSIGN_OR_RAISE(columns[first], keys.Select(selection));
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].values()) continue;
    ARROW_ASSIGN_OR_RAISE(columns[i], evaluator.Evaluate(ending_.columns[i].value));
  }
  for (const int variable : plan.carried) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), evaluator.Read(variable));
  }
  ARROW_RETURN_NOT_OK(ConsumeInSlices(*sink, columns, chunk.size, operation_));
  return !sink->is_full();
}

Status StageSink::Finish() {
  std::erase(sinks_, nullptr);
  if (sinks_.empty()) sinks_.push_back(NewSink());
  ARROW_ASSIGN_OR_RAISE(auto merged, ops::MergeAll(std::exchange(sinks_, {}), operation_));
  return sinks_.emplace_back(std::move(merged))->Finish().Value(&size_);
}

Result<Chunk> StageSink::Read(int64_t begin, int64_t end) const {
  ARROW_ASSIGN_OR_RAISE(std::vector<expr::Vector> columns, sinks_[0]->Read(begin, end));
  Chunk chunk(end - begin, query_.variables.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    chunk.Set(variables_[i], std::move(columns[i]),
              query_.variables[variables_[i]].type.is_element());
  }
  return chunk;
}

int64_t StageRows::size() const {
  int64_t total = sinks.empty() ? 1 : 0;
  for (const auto& sink : sinks) total += sink->size();
  return total;
}

Result<Chunk> StageRows::Read(int64_t begin, int64_t most) const {
  std::vector<Chunk> pieces;
  for (const auto& sink : sinks) {
    const int64_t count = std::min(most, sink->size() - begin);
    if (count > 0) {
      ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(Chunk(0, 0)), sink->Read(begin, begin + count));
      most -= count;
    }
    begin = std::max<int64_t>(0, begin - sink->size());
  }
  if (pieces.empty()) return Chunk(sinks.empty() ? 1 : 0, num_variables);
  return Chunk::Concatenate(std::move(pieces));
}

}  // namespace skipstone::graph
