#include "graph/run/path_rules.h"

#include <utility>

#include "graph/plan/join_order.h"
#include "graph/run/evaluator.h"

namespace skipstone::graph {

Result<PathRules> PathRules::Make(StagePlan& plan, const Step& step) {
  PathRules rules(step);
  rules.paths_per_hop_ = CountPaths(plan, step, 1);
  rules.ways_back_ = WaysOf(plan, *step.hop, Reversed(step.direction()));
  const ElementPlan& known = plan.elements[step.hop->edge];
  if (known.lowered.empty() && known.others.empty()) return rules;
  for (const int table : plan.variable(step.hop->edge).type.tables) {
    const int64_t size = plan.sources.loaded[table]->size;
    rules.usable_[table].resize(size);
    for (int64_t begin = 0; known.lowered.empty() && begin < size; begin += kLargeChunk) {
      const auto first = static_cast<int64_t>(FirstOf(table));
      ARROW_RETURN_NOT_OK(rules.AllowWhereTrue(
          plan, Sequence<ElementId>(first + begin, first + std::min(size, begin + kLargeChunk))));
    }
  }
  if (known.lowered.empty()) return rules;
  ARROW_ASSIGN_OR_RAISE(const std::vector<ElementId>* const selected, known.reader->Select());
  for (auto begin = selected->begin(); begin != selected->end();) {
    const auto end = begin + std::min<int64_t>(kLargeChunk, selected->end() - begin);
    ARROW_RETURN_NOT_OK(rules.AllowWhereTrue(plan, {std::exchange(begin, end), end}));
  }
  return rules;
}

Status PathRules::AllowWhereTrue(const StagePlan& plan, std::vector<ElementId> edges) {
  const int variable = step_->hop->edge;
  Chunk chunk = plan.NewChunk(std::ssize(edges));
  chunk.ids[variable] = std::move(edges);
  ChunkEvaluator evaluator(chunk, plan);
  for (const Condition* condition : plan.elements[variable].others) {
    ARROW_RETURN_NOT_OK(evaluator.KeepWhere(condition->test));
  }
  for (const ElementId edge : chunk.ids[variable]) usable_[TableOf(edge)][NumberOf(edge)] = true;
  return plan.operation().Poll();
}

void PathRules::Prefetch(std::span<const ElementId> nodes) const {
  for (const Way& way : step_->ways) {
    way.adjacency->Visit([&](const auto& lists) {
      for (const ElementId node : nodes) {
        if (TableOf(node) == way.from) lists.PrefetchList(NumberOf(node));
      }
    });
  }
}

double PathRules::CountFrom(const Chunk& in) const {
  int64_t first_hops = 0;
  for (const Way& way : step_->ways) {
    first_hops += way.adjacency->TotalDegree(in.ids[step_->from], way.from);
  }
  return static_cast<double>(step_->hop->count.least == 0 ? in.size : 0) +
         (static_cast<double>(first_hops) * paths_per_hop_);
}

}  // namespace skipstone::graph
