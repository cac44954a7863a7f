#include "graph/plan/liveness.h"

#include <algorithm>
#include <iterator>

namespace skipstone::graph {
namespace {

// Up to so many hops, there are few more paths than ends, and walking them is simpler than a
// search.
constexpr int kLongestWalked = 2;

}  // namespace

void PlaceVariables(const BoundQuery& query, std::vector<Step>& steps, std::vector<int> needed,
                    bool repeats_are_idle) {
  for (size_t i = steps.size(); i-- > 0;) {
    Step& step = steps[i];
    step.kept = needed;
    for (size_t k = step.computed.size(); k-- > 0;) {
      if (std::erase(needed, step.computed[k]->variable) > 0) {
        AddAll(query.Needs(step.computed[k]->value), needed);
      } else {
        step.computed.erase(step.computed.begin() + static_cast<ptrdiff_t>(k));
      }
    }
    AddAll(step.tested, needed);
    for (const Value* condition : step.conditions) AddAll(query.Needs(*condition), needed);
    step.made = needed;
    std::erase_if(needed,
                  [&](int variable) { return std::ranges::binary_search(step.binds, variable); });

    AddAll(step.used, needed);
    if (step.hop != nullptr) {
      AddAll({step.from, step.kind == Step::Kind::kClose ? step.to : step.from}, needed);
      const HopCount count = step.hop->count;
      step.only_ends = repeats_are_idle && count.least <= 1 && count.most > kLongestWalked &&
                       !std::ranges::binary_search(step.made, step.hop->trail);
    }
    if (step.kind == Step::Kind::kJoin) AddAll({step.from}, needed);
    if (step.lookup != nullptr) AddAll(step.lookup->needs, needed);
    if (step.kind == Step::Kind::kUnwind)
      AddAll(query.Needs(step.action->assignments[0].value), needed);
    if (step.kind == Step::Kind::kOptional) {
      std::vector<int> inner = {step.action->branch.origin};
      std::ranges::set_intersection(step.made, step.binds, std::back_inserter(inner));
      PlaceVariables(query, step.branch, std::move(inner), repeats_are_idle);
      AddAll(step.action->branch.needs, needed);
    }
  }
}

std::vector<int> LastUses(const BoundQuery& query) {
  std::vector<int> last(query.variables.size(), -1);
  for (int i = 0; i < std::ssize(query.stages); ++i) {
    const auto use = [&](const std::vector<int>& variables) {
      for (const int variable : variables) last[variable] = i;
    };
    const Stage& stage = query.stages[i];
    VisitValues(stage.actions, [&](const Value& value) { use(query.Needs(value)); });
    for (const Action& action : stage.actions) {
      use(action.match.given);
      use(action.branch.needs);
    }
    for (const Assignment& column : stage.ending.columns) use(query.Needs(column.value));
  }
  return last;
}

}  // namespace skipstone::graph
