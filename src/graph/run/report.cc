#include "graph/run/report.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

namespace skipstone::graph {
namespace {

std::string NameOfVariable(const StagePlan& plan, int variable) {
  const std::string& name = plan.variable(variable).name;
  return name.empty() ? Concat('#', variable + 1) : name;
}

// Such as ":Post|Comment".
std::string LabelsOfVariable(const StagePlan& plan, int variable) {
  std::vector<std::string> names;
  std::string text;
  for (const int table : plan.variable(variable).type.tables) {
    const std::string& name = plan.sources.tables[table].name;
    if (std::ranges::count(names, name) > 0) continue;
    text += (names.empty() ? ":" : "|") + name;
    names.push_back(name);
  }
  return text;
}

// Such as `hop (p)-[:knows]->(f:Person)`.
std::string DescribeStep(const StagePlan& plan, const Step& step) {
  if (step.kind == Step::Kind::kPass) return step.conditions.empty() ? "compute" : "filter";
  if (step.kind == Step::Kind::kUnwind) return "unwind " + NameOfVariable(plan, step.to);
  if (step.kind == Step::Kind::kJoin) return "join on " + NameOfVariable(plan, step.from);
  if (step.kind == Step::Kind::kOptional) {
    std::string text;
    for (const Step& inner : step.branch)
      text += (text.empty() ? " " : ", ") + DescribeStep(plan, inner);
    return "optional" + text;
  }
  const std::string target =
      Concat('(', NameOfVariable(plan, step.to), LabelsOfVariable(plan, step.to), ')');
  if (step.hop == nullptr) {
    return "start " + target +
           (step.lookup != nullptr || plan.elements[step.to].by_key ? " by key" : "");
  }
  const Hop& hop = *step.hop;
  const std::string_view verb = hop.choice != PathChoice::kEvery  ? "shortest"
                                : step.only_ends                  ? "reach"
                                : step.kind == Step::Kind::kClose ? "close"
                                                                  : "hop";
  const std::string most = hop.count.most == HopCount::kUnbounded ? "" : Concat(hop.count.most);
  return Concat(verb, " (", NameOfVariable(plan, step.from),
                step.direction() == Direction::kLeft ? ")<-[" : ")-[", plan.variable(hop.edge).name,
                LabelsOfVariable(plan, hop.edge),
                hop.count.varies ? Concat('*', hop.count.least, "..", most) : "",
                step.direction() == Direction::kRight ? "]->" : "]-", target);
}

std::string DescribeEnding(const StagePlan& plan) {
  const Ending& ending = plan.stage.ending;
  if (&plan.stage == &plan.query.stages.back()) return "return";
  if (plan.stage.source == Stage::Source::kEveryPart) return "union";
  return ending.groups() ? "group" : ending.order.empty() ? "collect" : "sort";
}

}  // namespace

double EstimatedResult(const StagePlan& plan) {
  const Ending& ending = plan.stage.ending;
  if (ending.groups() && ending.num_keys == 0) return 1;
  return std::min(plan.estimated_rows, static_cast<double>(ending.limit.value_or(INT64_MAX)));
}

Status DescribeStage(const StagePlan& plan, const StageCounts* counts,
                     std::vector<GraphStep>& steps) {
  const size_t first = steps.size();
  const auto add = [&](std::string description, double estimate) -> GraphStep& {
    return steps.emplace_back(
        GraphStep{std::move(description), std::llround(std::min(estimate, 1e18))});
  };
  int64_t rows = counts != nullptr ? counts->rows_in : -1;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    GraphStep& step = add(DescribeStep(plan, plan.steps[i]), plan.steps[i].estimated_rows);
    if (counts == nullptr) continue;
    step.rows_reached = counts->pipeline.rows_reached(i);
    step.rows = rows = counts->pipeline.rows_kept(i);
  }
  GraphStep& ending = add(DescribeEnding(plan), EstimatedResult(plan));
  ending.rows_reached = rows;
  ending.rows = counts != nullptr ? counts->rows_out : -1;

  for (int variable = 0; variable < std::ssize(plan.elements); ++variable) {
    const ElementPlan& element = plan.elements[variable];
    if (!element.first_request || element.shares_reader) continue;
    const size_t step = *element.first_request;
    std::string lookup = element.reader->Report();
    if (counts == nullptr) {
      const bool scans = step < plan.steps.size() && Selects(plan, plan.steps[step], variable) &&
                         element.reader->takes();
      ARROW_ASSIGN_OR_RAISE(lookup,
                            scans ? std::string("scan")
                                  : element.reader->Forecast(element.estimated_rows,
                                                             RequestsFor(element.estimated_rows)));
    }
    if (!lookup.empty())
      steps[first + step].lookups[NameOfVariable(plan, variable)] = std::move(lookup);
  }
  return Status::OK();
}

}  // namespace skipstone::graph
