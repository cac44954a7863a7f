// The steps that are no part of a pattern.
#include <algorithm>
#include <iterator>
#include <memory>
#include <span>
#include <utility>

#include "graph/run/evaluator.h"
#include "graph/run/inner_rows.h"
#include "graph/run/pipeline.h"

namespace skipstone::graph {
namespace {

class PassProducer final : public Producer {
 public:
  Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow&,
                 const ChunkSink& sink) const override {
    ARROW_ASSIGN_OR_RAISE(Chunk rows, in.Slice(begin, end));
    return sink(rows);
  }
};

class UnwindProducer final : public Producer {
 public:
  explicit UnwindProducer(const Step& step) : step_(step) {}

  Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                 const ChunkSink& sink) const override {
    ARROW_ASSIGN_OR_RAISE(Chunk rows, in.Slice(begin, end));
    ARROW_ASSIGN_OR_RAISE(
        const expr::Vector lists,
        ChunkEvaluator(rows, flow.plan).Evaluate(step_.action->assignments[0].value));
    return ForEachItem(flow.plan, rows, ListColumn(lists), step_.made, step_.to, -1,
                       flow.chunk_rows, sink);
  }

 private:
  const Step& step_;
};

class OptionalProducer final : public Producer {
 public:
  explicit OptionalProducer(const Step& step) : step_(step), branch_(step.action->branch) {
    std::ranges::set_difference(step.made, step.binds, std::back_inserter(outer_));
    std::ranges::set_intersection(step.made, step.binds, std::back_inserter(inner_));
  }

  double Reach(const Chunk& in) const override {
    const auto rows = static_cast<double>(in.size);
    if (step_.branch.empty() || step_.branch[0].hop == nullptr || !step_.branch[0].used.empty())
      return rows;
    return std::max(rows, step_.branch[0].producer->Reach(in));
  }

  Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                 const ChunkSink& sink) const override {
    std::vector<uint8_t> unmatched(end - begin, 1);
    int64_t settled = begin;  // The rows before it have been given their nulls, if they needed any.
    const auto add_unmatched = [&](int64_t until) -> Status {
      std::vector<uint32_t> rows;
      AddPositions(std::span(unmatched).subspan(settled - begin, until - settled),
                   static_cast<uint32_t>(settled), rows);
      settled = until;
      return Hand(flow.plan, in, rows, nullptr, 0, sink);
    };
    const ChunkSink add_matches = [&](Chunk& matches) -> Status {
      const std::vector<uint32_t> rows(matches.ids[branch_.origin].begin(),
                                       matches.ids[branch_.origin].end());
      for (const uint32_t row : rows) unmatched[row - begin] = 0;
      // If the rows keep their order, then those that a match has passed have none.
      size_t first = 0;
      for (size_t i = 0; i < rows.size() && flow.plan.is_ordered; settled = rows[i++] + 1) {
        if (rows[i] <= settled) continue;
        ARROW_RETURN_NOT_OK(
            Hand(flow.plan, in, std::span(rows).subspan(first, i - first), &matches, first, sink));
        ARROW_RETURN_NOT_OK(add_unmatched(rows[i]));
        first = i;
      }
      return Hand(flow.plan, in, std::span(rows).subspan(first), &matches, first, sink);
    };
    ARROW_ASSIGN_OR_RAISE(Chunk first, EnterBranch(flow.plan, branch_, in, begin, end));
    ARROW_RETURN_NOT_OK(PushAll(step_.branch, first, flow, add_matches));
    return add_unmatched(end);
  }

 private:
  // These rows of `in`, beside as many of the matches from `first` on, or else beside nulls.
  Status Hand(const StagePlan& plan, const Chunk& in, std::span<const uint32_t> rows,
              const Chunk* matches, size_t first, const ChunkSink& sink) const {
    if (rows.empty()) return Status::OK();
    Chunk chunk = plan.NewChunk(std::ssize(rows));
    ARROW_RETURN_NOT_OK(chunk.Fill(in, rows, outer_));
    if (matches != nullptr) {
      const auto begin = static_cast<int64_t>(first);
      ARROW_RETURN_NOT_OK(chunk.Fill(*matches, Sequence(begin, begin + chunk.size), inner_));
      return sink(chunk);
    }
    for (const int variable : inner_) {
      const CypherType& type = plan.variable(variable).type;
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr null, types::MakeNulls(type.arrow, 1));
      chunk.Set(variable, expr::Vector::Constant(null, chunk.size), type.is_element());
    }
    return sink(chunk);
  }

  const Step& step_;
  const Branch& branch_;
  std::vector<int> outer_;  // Of the variables that it makes.
  std::vector<int> inner_;
};

}  // namespace

ProducerPtr MakePass() { return std::make_shared<PassProducer>(); }
ProducerPtr MakeUnwind(const Step& step) { return std::make_shared<UnwindProducer>(step); }
ProducerPtr MakeOptional(const Step& step) { return std::make_shared<OptionalProducer>(step); }

}  // namespace skipstone::graph
