#include "graph/run/inner_rows.h"

#include <arrow/util/byte_size.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "graph/run/evaluator.h"
#include "graph/run/pipeline.h"
#include "ops/allowance.h"
#include "ops/key_table.h"

namespace skipstone::graph {
namespace {

// Gathers values into a list for each of some rows.
class ListsByRow {
 public:
  ListsByRow(TypePtr type, Operation& operation)
      : type_(std::move(type)),
        operation_(operation),
        allowance_(operation.runtime().budget, "the lists of this query") {}

  Status Add(const expr::Vector& values, std::span<const ElementId> rows) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr flat, FlattenWithin(values, operation_));
    pieces_.push_back(expr::Vector::Flat(flat));
    rows_.insert(rows_.end(), rows.begin(), rows.end());
    ARROW_RETURN_NOT_OK(CheckRoom(std::ssize(rows_), 0, operation_));
    // With room to join and sort them.
    const int64_t bytes = arrow::util::TotalBufferSize(*flat);
    return allowance_.Hold(allowance_.bytes() + (3 * (bytes + std::ssize(std::as_bytes(rows)))));
  }

  // The lists of the rows that are null in `like` are null.
  Result<expr::Vector> Finish(int64_t rows, const ListColumn* like) {
    if (pieces_.empty()) {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr none, types::MakeNulls(type_, 0));
      pieces_.push_back(expr::Vector::Flat(none));
    }
    ARROW_ASSIGN_OR_RAISE(expr::Vector items, Join(pieces_));
    std::vector<int32_t> next(rows + 1);
    for (const ElementId row : rows_) ++next[row + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    ListCutter lists;
    for (int64_t row = 0; row < rows; ++row)
      lists.Cut(next[row + 1], like != nullptr && like->IsNull(row));
    if (!std::ranges::is_sorted(rows_)) {
      std::vector<int32_t> order(rows_.size());
      for (int32_t i = 0; i < std::ssize(rows_); ++i) order[next[rows_[i]]++] = i;
      ARROW_ASSIGN_OR_RAISE(items, PickOrNull(items, std::move(order)));
    }
    return lists.Finish(items);
  }

 private:
  TypePtr type_;
  Operation& operation_;
  std::vector<expr::Vector> pieces_;
  std::vector<ElementId> rows_;
  ops::Allowance allowance_;
};

Status KeepUnseen(const StagePlan& plan, const Variable& subquery, ops::KeyTable& seen,
                  Chunk& chunk) {
  ChunkEvaluator evaluator(chunk, plan);
  std::vector<expr::Vector> keys = {VectorOfIds(chunk.ids[subquery.branch.origin])};
  for (const Value& item : subquery.operands) {
    ARROW_ASSIGN_OR_RAISE(keys.emplace_back(), evaluator.Evaluate(item));
    ARROW_RETURN_NOT_OK(CheckRoom(0, BytesToFlatten(keys.back()), plan.operation()));
  }
  return evaluator.Keep(seen.InsertNew(keys));
}

}  // namespace

Status ForEachItem(const StagePlan& plan, const Chunk& outer, const ListColumn& lists,
                   std::span<const int> variables, int item, int origin, int64_t chunk_rows,
                   const ChunkSink& sink) {
  ARROW_ASSIGN_OR_RAISE(const expr::Vector items, lists.Items());
  std::vector<uint32_t> parents;
  std::vector<int32_t> positions;
  const auto flush = [&]() -> Status {
    Chunk chunk = plan.NewChunk(std::ssize(parents));
    ARROW_RETURN_NOT_OK(plan.operation().Poll());
    ARROW_RETURN_NOT_OK(chunk.Fill(outer, parents, variables));
    ARROW_ASSIGN_OR_RAISE(expr::Vector picked, PickOrNull(items, std::exchange(positions, {})));
    chunk.Set(item, std::move(picked), plan.variable(item).type.is_element());
    if (origin >= 0) chunk.ids[origin].assign(parents.begin(), parents.end());
    parents.clear();
    return sink(chunk);
  };
  for (uint32_t row = 0; row < outer.size; ++row) {
    for (auto [position, end] = lists[row]; position < end; ++position) {
      parents.push_back(row);
      positions.push_back(static_cast<int32_t>(position));
      if (std::ssize(parents) == chunk_rows) ARROW_RETURN_NOT_OK(flush());
    }
  }
  return parents.empty() ? Status::OK() : flush();
}

Result<expr::Vector> RunComprehension(const StagePlan& plan, const Variable& variable,
                                      const Chunk& outer, const ListColumn& lists) {
  ListsByRow results(variable.type.item().arrow, plan.operation());
  const int origin = variable.branch.origin;
  const ChunkSink add = [&](Chunk& chunk) -> Status {
    ChunkEvaluator evaluator(chunk, plan);
    ARROW_RETURN_NOT_OK(evaluator.KeepWhere(variable.operands[1]));
    if (chunk.size == 0) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const expr::Vector values, evaluator.Evaluate(variable.operands[2]));
    return results.Add(values, chunk.ids[origin]);
  };
  ARROW_RETURN_NOT_OK(
      ForEachItem(plan, outer, lists, variable.needs, variable.item, origin, kLargeChunk, add));
  return results.Finish(outer.size, &lists);
}

// All the rows take their first item together, then those that have one their second, and so on.
Result<expr::Vector> RunReduce(const StagePlan& plan, const Variable& variable, const Chunk& outer,
                               const ListColumn& lists, const expr::Vector& firsts) {
  ARROW_ASSIGN_OR_RAISE(const expr::Vector items, lists.Items());
  std::vector<expr::Vector> finished;
  std::vector<int32_t> places(outer.size, -1);  // Of each row's total in `finished`.
  int32_t num_finished = 0;
  std::vector<uint32_t> rows = Sequence(0, outer.size);
  expr::Vector totals = firsts;
  for (int64_t index = 0;; ++index) {
    std::array<std::vector<int32_t>, 2> parts;  // The totals that are final, and the others.
    std::vector<int32_t> positions;
    for (int32_t i = 0; i < std::ssize(rows); ++i) {
      const types::ListReader::Range range = lists[rows[i]];
      if (index < range.size()) {
        rows[positions.size()] = rows[i];
        positions.push_back(static_cast<int32_t>(range.begin + index));
        parts[1].push_back(i);
      } else if (!lists.IsNull(rows[i])) {
        places[rows[i]] = num_finished++;
        parts[0].push_back(i);
      }
    }
    rows.resize(positions.size());
    if (!parts[0].empty() || finished.empty()) {
      ARROW_ASSIGN_OR_RAISE(finished.emplace_back(), PickOrNull(totals, std::move(parts[0])));
    }
    if (rows.empty()) break;
    Chunk chunk = plan.NewChunk(std::ssize(rows));
    ARROW_RETURN_NOT_OK(chunk.Fill(outer, rows, variable.needs));
    ARROW_ASSIGN_OR_RAISE(totals, PickOrNull(totals, std::move(parts[1])));
    ARROW_ASSIGN_OR_RAISE(const expr::Vector item, PickOrNull(items, std::move(positions)));
    chunk.Set(variable.total, totals, variable.type.is_element());
    chunk.Set(variable.item, item, plan.variable(variable.item).type.is_element());
    ARROW_ASSIGN_OR_RAISE(totals, ChunkEvaluator(chunk, plan).Evaluate(variable.operands[2]));
    // A total can double at each step.
    ARROW_RETURN_NOT_OK(
        CheckRoom(0, 3 * arrow::util::TotalBufferSize(*totals.values()), plan.operation()));
  }
  ARROW_ASSIGN_OR_RAISE(const expr::Vector all, Join(finished));
  return PickOrNull(all, std::move(places));
}

Result<Chunk> EnterBranch(const StagePlan& plan, const Branch& branch, const Chunk& outer,
                          int64_t begin, int64_t end) {
  Chunk chunk = plan.NewChunk(end - begin);
  ARROW_RETURN_NOT_OK(chunk.Fill(outer, Sequence(begin, end), branch.needs));
  chunk.ids[branch.origin] = Sequence<ElementId>(begin, end);
  return chunk;
}

Result<expr::Vector> RunSubquery(const StagePlan& plan, int number, const Chunk& outer) {
  const Variable& variable = plan.variable(number);
  const int origin = variable.branch.origin;
  std::vector<int64_t> counts(outer.size);
  int64_t unmatched = outer.size;
  ListsByRow lists(
      variable.subquery == SubqueryKind::kCollect ? variable.type.item().arrow : nullptr,
      plan.operation());
  const bool exists = variable.subquery == SubqueryKind::kExists;
  ops::KeyTable seen;
  ops::Allowance allowance(plan.operation().runtime().budget, "the rows of this subquery");
  const ChunkSink add = [&](Chunk& chunk) -> Status {
    if (variable.is_distinct) {
      ARROW_RETURN_NOT_OK(allowance.Hold(seen.memory_bytes(chunk.size)));
      ARROW_RETURN_NOT_OK(KeepUnseen(plan, variable, seen, chunk));
      if (chunk.size == 0) return Status::OK();
    }
    for (const ElementId row : chunk.ids[origin]) unmatched -= counts[row]++ == 0;
    if (exists && unmatched == 0) return Stopped();
    if (variable.subquery != SubqueryKind::kCollect) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const expr::Vector values,
                          ChunkEvaluator(chunk, plan).Evaluate(variable.operands[0]));
    return lists.Add(values, chunk.ids[origin]);
  };
  ARROW_ASSIGN_OR_RAISE(Chunk first, EnterBranch(plan, variable.branch, outer, 0, outer.size));
  const Flow flow{plan, kSmallChunk, [&] { return plan.operation().Poll(); }};
  const Status status = PushAll(plan.subqueries.at(number), first, flow, add);
  if (!exists || unmatched > 0) ARROW_RETURN_NOT_OK(status);
  if (variable.subquery == SubqueryKind::kCollect) return lists.Finish(outer.size, nullptr);
  if (!exists) return expr::Vector::Flat(ArrayOf(arrow::int64(), std::move(counts)));
  ARROW_ASSIGN_OR_RAISE(auto found, types::FixedWriter::Make(arrow::boolean(), outer.size));
  std::ranges::transform(counts, found.values<bool>(), [](int64_t count) { return count > 0; });
  return expr::Vector::Flat(found.Finish());
}

}  // namespace skipstone::graph
