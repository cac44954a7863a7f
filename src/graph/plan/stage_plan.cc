#include "graph/plan/stage_plan.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/sort_unique.h"
#include "graph/bind/pattern_tables.h"
#include "graph/plan/join_order.h"
#include "graph/plan/liveness.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {
namespace {

// A filter is tested while planning if the plan costs this many nanoseconds for each of its rows.
constexpr double kWorthCounting = 20;
constexpr double kItemsInList = 10;

bool IsPropertyRead(const Variable& variable) {
  return variable.kind == Variable::Kind::kProperty || variable.kind == Variable::Kind::kEndNode;
}

bool Overlap(const std::vector<int>& a, const std::vector<int>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

bool IgnoresRepeats(const Ending& ending) {
  if (!ending.groups()) return !ending.distinct_on.empty();
  return std::ranges::all_of(ending.aggregates, [](const ops::Aggregate& call) {
    return call.distinct || call.kind == ops::AggregateKind::kMinimum ||
           call.kind == ops::AggregateKind::kMaximum;
  });
}

bool MindsOrder(const Ending& ending) {
  if (!ending.groups()) return ending.order.empty();
  return std::ranges::count(ending.aggregates, ops::AggregateKind::kCollect,
                            &ops::Aggregate::kind) > 0;
}

class StagePlanner {
 public:
  StagePlanner(StagePlan& plan, const StageSetting& setting)
      : plan_(plan), query_(plan.query), setting_(setting), seen_(query_.variables.size()) {}

  Status Plan(int number) {
    const Stage& stage = plan_.stage;
    const Ending& ending = stage.ending;
    plan_.elements.resize(query_.variables.size());
    for (const Assignment& column : ending.columns) NoteReads(column.value);
    for (ElementPlan& element : plan_.elements) {
      element.read_at_end = static_cast<int>(element.properties.size());
    }
    NoteReads(stage.actions);
    ARROW_RETURN_NOT_OK(MakeReaders());
    for (const int variable : setting_.variables) {
      if (setting_.some != nullptr)
        plan_.elements[variable].sample = SampleOf(setting_.some->ids[variable]);
    }

    has_random_ = std::ranges::any_of(query_.variables, &Variable::is_random);
    plan_.repeats_are_idle = IgnoresRepeats(ending) && !has_random_;
    plan_.is_ordered =
        MindsOrder(ending) &&
        (setting_.is_ordered ||
         std::ranges::count(stage.actions, Action::Kind::kUnwind, &Action::kind) > 0);
    double rows = plan_.estimated_rows = setting_.rows;
    ARROW_ASSIGN_OR_RAISE(plan_.steps, PlanActions(stage.actions, plan_.estimated_rows));

    std::vector<int> needed;
    for (const Assignment& column : ending.columns) AddAll(query_.Needs(column.value), needed);
    std::vector<int> available = setting_.variables;
    for (const Step& step : plan_.steps) AddOutputs(step, available);
    for (const int variable : available) {
      if (!ending.groups() && setting_.last_use[variable] > number &&
          std::ranges::count(ending.columns, variable, &Assignment::variable) == 0) {
        plan_.carried.push_back(variable);
      }
    }
    AddAll(plan_.carried, needed);
    PlaceVariables(query_, plan_.steps, std::move(needed), plan_.repeats_are_idle);

    std::ranges::fill(seen_, 0);
    for (; at_ < plan_.steps.size(); ++at_) {
      ARROW_RETURN_NOT_OK(NoteRequests({&plan_.steps[at_], 1}, rows));
      rows = plan_.steps[at_].estimated_rows;
    }
    // Under a limit, only the first sort key is computed for every row.
    const bool sifts = plan_.steps.empty() && ending.limit && !ending.order.empty();
    if (sifts)
      ARROW_RETURN_NOT_OK(NoteRequests(ending.columns[ending.order[0].column].value, rows));
    if (sifts) rows = std::min(rows, static_cast<double>(*ending.limit));
    for (const Assignment& column : ending.columns)
      ARROW_RETURN_NOT_OK(NoteRequests(column.value, rows));
    return Status::OK();
  }

 private:
  static void AddOutputs(const Step& step, std::vector<int>& variables) {
    AddAll(step.binds, variables);
    for (const Assignment* assignment : step.computed) AddAll({assignment->variable}, variables);
  }

  void NoteReads(const Value& value) {
    for (const int number : BoundQuery::Reads(value)) {
      if (std::exchange(seen_[number], 1) != 0) continue;
      const Variable& variable = plan_.variable(number);
      if (IsPropertyRead(variable)) {
        plan_.elements[variable.operands[0].variable()].properties.push_back(&variable);
      }
      for (const Value& operand : variable.operands) NoteReads(operand);
      NoteReads(variable.branch.actions);
    }
  }

  void NoteReads(const std::vector<Action>& actions) {
    for (const Action& action : actions) {
      for (const Condition& condition : action.match.conditions) {
        if (IsOnOneElement(action.match, condition)) {
          ElementPlan& element = plan_.elements[condition.needs[0]];
          if (CanLower(condition.test)) {
            element.lowered.push_back(&condition);
            continue;
          }
          element.others.push_back(&condition);
        }
        NoteReads(condition.test);
      }
      for (const Assignment& assignment : action.assignments) NoteReads(assignment.value);
      NoteReads(action.branch.actions);
    }
  }

  static bool IsOnOneElement(const Match& match, const Condition& condition) {
    return condition.needs.size() == 1 &&
           std::ranges::count(match.elements, condition.needs[0]) > 0;
  }

  // A test of keys alone is quicker in memory.
  bool CanLower(const Value& test) const {
    if (!test.filter) return false;
    bool fetches = false;
    for (const int number : BoundQuery::Reads(test)) {
      const Variable& property = plan_.variable(number);
      const Value& owner = property.operands[0];
      // Rows in memory may be tested one by one, which the reader of a table in files does not
      // serve.
      const auto is_held = [&](int table) { return plan_.sources.loaded[table]->store != nullptr; };
      if (plan_.variable(owner.variable()).kind != Variable::Kind::kStored ||
          (std::ranges::any_of(owner.type.tables, is_held) &&
           !std::ranges::all_of(owner.type.tables, is_held))) {
        return false;
      }
      fetches = fetches || VariableReader::IsFetched(plan_.sources, property);
    }
    return fetches;
  }

  Status MakeReaders() {
    for (int number = 0; number < std::ssize(plan_.elements); ++number) {
      ElementPlan& element = plan_.elements[number];
      if (element.properties.empty() && element.lowered.empty()) continue;
      std::shared_ptr<VariableReader>& earlier = setting_.readers[number];
      element.shares_reader =
          earlier && element.lowered.empty() && earlier->Holds(element.properties);
      if (!element.shares_reader) {
        Filter filter;
        for (const Condition* condition : element.lowered) filter.Require(*condition->test.filter);
        ARROW_ASSIGN_OR_RAISE(earlier,
                              VariableReader::Make(plan_.sources, plan_.variable(number).type,
                                                   element.properties, filter));
      }
      element.reader = earlier;
    }
    return Status::OK();
  }

  // Changes `rows` from the estimate before them to that after.
  Result<std::vector<Step>> PlanActions(const std::vector<Action>& actions, double& rows) {
    std::vector<Step> steps;
    for (const Action& action : actions) {
      if (action.kind == Action::Kind::kMatch) {
        ARROW_RETURN_NOT_OK(PlanMatch(action.match, rows, steps));
        continue;
      }
      Step step{.kind = Step::Kind::kPass, .action = &action};
      if (action.kind == Action::Kind::kOptional) {
        step.kind = Step::Kind::kOptional;
        double found = rows;
        ARROW_ASSIGN_OR_RAISE(step.branch, PlanActions(action.branch.actions, found));
        for (const Step& inner : step.branch) AddOutputs(inner, step.binds);
        rows = std::max(rows, found);
      } else if (action.kind == Action::Kind::kUnwind) {
        const auto& [item, list] = action.assignments[0];
        step.kind = Step::Kind::kUnwind;
        step.binds = {step.to = item};
        rows *=
            list.is_constant()
                ? static_cast<double>(ListColumn(expr::Vector::Flat(list.expr->value))[0].size())
                : kItemsInList;
      } else if (action.kind == Action::Kind::kFilter) {
        step.conditions = {&action.assignments[0].value};
      } else {
        for (const Assignment& assignment : action.assignments)
          step.computed.push_back(&assignment);
      }
      step.estimated_reached = step.estimated_rows = rows;
      steps.push_back(std::move(step));
    }
    return steps;
  }

  Status PlanMatch(const Match& match, double& rows, std::vector<Step>& steps) {
    for (const KeyLookup& lookup : match.lookups) {
      if (std::ranges::count(match.elements, lookup.node) == 0) continue;
      const int variable = lookup.key.variable();
      const Chunk* const rows_given = setting_.some;
      if (lookup.key.is_constant()) {
        ARROW_RETURN_NOT_OK(FindByKey(lookup, expr::Vector::Flat(lookup.key.expr->value)));
      } else if (variable >= 0 && rows_given != nullptr && rows_given->size == 1 &&
                 rows_given->HasValues(variable)) {
        ARROW_RETURN_NOT_OK(FindByKey(lookup, rows_given->values[variable]));
      }
    }
    ARROW_ASSIGN_OR_RAISE(JoinOrder order, OrderWithCounts(match, rows));
    if (std::ranges::count(order.steps, Step::Kind::kJoin, &Step::kind) > 0) {
      plan_.joined = *setting_.some;
      rows = 1;
    }
    for (auto& [variable, sample] : order.samples)
      plan_.elements[variable].sample = std::move(sample);
    order.steps.insert(
        order.steps.begin(),
        Step{.kind = Step::Kind::kPass, .estimated_reached = rows, .estimated_rows = rows});
    PlaceConditions(match, order.steps);
    PlaceRelationships(order.steps);
    rows = order.steps.back().estimated_rows;
    const int idle = order.steps[0].conditions.empty() ? 1 : 0;
    std::move(order.steps.begin() + idle, order.steps.end(), std::back_inserter(steps));
    return Status::OK();
  }

  // `keys` has one row, whose value the key has in every row.
  Status FindByKey(const KeyLookup& lookup, expr::Vector keys) {
    std::optional<std::vector<ElementId>>& by_key = plan_.elements[lookup.node].by_key;
    if (by_key) return Status::OK();
    if (lookup.key.type.is_list()) {
      const ListColumn list(keys);
      ARROW_ASSIGN_OR_RAISE(keys, list.Items());
      keys = keys.Slice(list[0].begin, list[0].size());
    }
    std::vector<ElementId>& nodes = by_key.emplace();
    for (const int table : plan_.variable(lookup.node).type.tables) {
      ARROW_ASSIGN_OR_RAISE(const auto numbers, plan_.sources.loaded[table]->FindNodes(keys));
      for (const uint64_t number : numbers) {
        if (number != kNoElement) nodes.push_back(FirstOf(table) + number);
      }
    }
    SortUnique(nodes);
    return Status::OK();
  }

  // Replaces guesses with counts, smallest table first, for as long as that is cheap.
  Result<JoinOrder> OrderWithCounts(const Match& match, double rows) {
    const auto size = [&](int variable) {
      return plan_.SizeOf(plan_.variable(variable).type.tables);
    };
    const bool may_join = !plan_.stage.actions.empty() && &match == &plan_.stage.actions[0].match &&
                          setting_.some != nullptr && setting_.some->size > 1 && !plan_.is_ordered;
    for (;;) {
      JoinOrder order =
          ChooseJoinOrder(plan_, match, rows, may_join ? &setting_.variables : nullptr);
      int next = -1;
      for (const int variable : match.elements) {
        const ElementPlan& known = plan_.elements[variable];
        if (known.lowered.empty() || known.candidates() != nullptr) continue;
        if (plan_.sources.lookup == Lookup::kTake && known.reader->takes()) continue;
        if (next < 0 || size(variable) < size(next)) next = variable;
      }
      if (next < 0 || static_cast<double>(size(next)) * kWorthCounting > order.cost) return order;
      ARROW_ASSIGN_OR_RAISE(plan_.elements[next].selected, plan_.elements[next].reader->Select());
    }
  }

  // Each goes to the step that binds the last of its variables, or to the first, which binds none.
  void PlaceConditions(const Match& match, std::vector<Step>& steps) const {
    const auto is_walked = [&](int variable) {
      return std::ranges::any_of(
          match.hops, [&](const Hop& hop) { return hop.edge == variable && hop.count.varies; });
    };
    for (Step& step : steps) {
      for (const int variable : step.binds) {
        const ElementPlan& known = plan_.elements[variable];
        if (!known.lowered.empty() && !Selects(plan_, step, variable))
          step.tested.push_back(variable);
      }
    }
    // Those on one variable are the cheaper, and go first, unless they need the others as guards.
    for (const bool early : {true, false}) {
      for (const Condition& condition : match.conditions) {
        const bool on_one = IsOnOneElement(match, condition);
        if ((on_one && !condition.test.expr->can_fail) != early) continue;
        // The conditions of a path's relationships are applied to their tables, before it is
        // walked.
        if (on_one &&
            (is_walked(condition.needs[0]) ||
             std::ranges::count(plan_.elements[condition.needs[0]].lowered, &condition) > 0)) {
          continue;
        }
        size_t place = steps.size() - 1;
        const bool is_random = query_.IsRandom(condition.test);
        while (place > 0 && !is_random && !Overlap(steps[place].binds, condition.needs)) --place;
        steps[place].conditions.push_back(&condition.test);
      }
    }
  }

  // Tells each hop what it could repeat.
  void PlaceRelationships(std::vector<Step>& steps) const {
    for (Step& step : steps) {
      for (const Step& earlier : std::span(steps.data(), &step)) {
        if (step.hop != nullptr && earlier.hop != nullptr &&
            earlier.hop->clause == step.hop->clause &&
            Overlap(plan_.variable(earlier.hop->edge).type.tables,
                    plan_.variable(step.hop->edge).type.tables)) {
          AddAll({earlier.hop->count.varies ? earlier.hop->trail : earlier.hop->edge}, step.used);
        }
      }
    }
  }

  void NoteRequest(int variable, double rows) {
    ElementPlan& element = plan_.elements[variable];
    if (element.first_request) return;
    element.first_request = at_;
    element.estimated_rows = rows;
  }

  // Also plans the subqueries that it comes upon.
  Status NoteRequests(const Value& value, double rows) {
    for (const int number : BoundQuery::Reads(value)) {
      if (std::exchange(seen_[number], 1) != 0) continue;
      const Variable& variable = plan_.variable(number);
      if (IsPropertyRead(variable) && VariableReader::IsFetched(plan_.sources, variable)) {
        NoteRequest(variable.operands[0].variable(), rows);
      }
      double inner_rows = variable.item >= 0 ? rows * kItemsInList : rows;
      if (variable.kind == Variable::Kind::kSubquery) {
        ARROW_ASSIGN_OR_RAISE(std::vector<Step> steps,
                              PlanActions(variable.branch.actions, inner_rows));
        std::vector<int> needed = {variable.branch.origin};
        for (const Value& item : variable.operands) AddAll(query_.Needs(item), needed);
        PlaceVariables(
            query_, steps, std::move(needed),
            (variable.subquery == SubqueryKind::kExists || variable.is_distinct) && !has_random_);
        ARROW_RETURN_NOT_OK(NoteRequests(plan_.subqueries[number] = std::move(steps), rows));
      }
      for (const Value& operand : variable.operands)
        ARROW_RETURN_NOT_OK(NoteRequests(operand, inner_rows));
    }
    return Status::OK();
  }

  Status NoteRequests(std::span<const Step> steps, double rows) {
    for (const Step& step : steps) {
      std::vector<const Value*> values = step.conditions;
      for (const Assignment* assignment : step.computed) values.push_back(&assignment->value);
      if (step.lookup != nullptr) values.push_back(&step.lookup->key);
      if (step.kind == Step::Kind::kUnwind) values.push_back(&step.action->assignments[0].value);
      if (step.hop != nullptr && step.hop->count.varies) {
        for (const Condition* each : plan_.elements[step.hop->edge].others)
          values.push_back(&each->test);
      }
      ARROW_RETURN_NOT_OK(NoteRequests(step.branch, rows));
      for (const int variable : step.binds) {
        if (!plan_.elements[variable].lowered.empty())
          NoteRequest(variable, step.estimated_reached);
      }
      for (const Value* value : values)
        ARROW_RETURN_NOT_OK(NoteRequests(*value, step.estimated_reached));
      rows = step.estimated_rows;
    }
    return Status::OK();
  }

  StagePlan& plan_;
  const BoundQuery& query_;
  const StageSetting& setting_;
  std::vector<uint8_t> seen_;  // By variable.
  bool has_random_ = false;
  size_t at_ = 0;  // The step of the stage whose requests are being noted.
};

}  // namespace

int64_t StagePlan::SizeOf(const std::vector<int>& tables) const {
  int64_t size = 0;
  for (const int table : tables) size += sources.loaded[table]->size;
  return size;
}

std::vector<Way> WaysOf(const StagePlan& plan, const Hop& hop, Direction direction,
                        const std::vector<int>* from, const std::vector<int>* to) {
  std::vector<Way> ways;
  for (const Leg& leg :
       LegsOf(plan.sources.tables, plan.variable(hop.edge).type.tables, direction)) {
    if (from == nullptr ||
        (std::ranges::binary_search(*from, leg.from) && std::ranges::binary_search(*to, leg.to))) {
      ways.push_back({leg.from, &plan.sources.loaded[leg.table]->from_end[leg.from_end],
                      FirstOf(leg.to), FirstOf(leg.table), leg.skips_loops});
    }
  }
  return ways;
}

bool Selects(const StagePlan& plan, const Step& step, int variable) {
  const ElementPlan& known = plan.elements[variable];
  if (known.lowered.empty()) return false;
  if (step.kind == Step::Kind::kStart) return step.to == variable && !known.by_key;
  return step.hop != nullptr && step.hop->edge == variable && step.hop->count.varies;
}

Result<StagePlan> PlanStage(const BoundQuery& query, size_t stage, const QuerySources& sources,
                            const StageSetting& setting) {
  StagePlan plan{query, query.stages[stage], sources};
  ARROW_RETURN_NOT_OK(StagePlanner(plan, setting).Plan(static_cast<int>(stage)));
  return plan;
}

}  // namespace skipstone::graph
