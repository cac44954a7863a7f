#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "graph/bind/binder.h"

namespace skipstone::graph {
namespace {

using AggregateName = std::pair<std::string_view, ops::AggregateKind>;

// The last four are computed from a list of the values.
constexpr auto kAggregateNames = std::to_array<AggregateName>({
    {"count()", ops::AggregateKind::kCount},
    {"sum()", ops::AggregateKind::kTotal},
    {"avg()", ops::AggregateKind::kAverage},
    {"min()", ops::AggregateKind::kMinimum},
    {"max()", ops::AggregateKind::kMaximum},
    {"collect()", ops::AggregateKind::kCollect},
    {"stdev()", ops::AggregateKind::kCollect},
    {"stdevp()", ops::AggregateKind::kCollect},
    {"percentilecont()", ops::AggregateKind::kCollect},
    {"percentiledisc()", ops::AggregateKind::kCollect},
});

}  // namespace

bool ScopeBinder::IsAggregate(const Expr& syntax) {
  return syntax.kind() == Expr::Kind::kCall &&
         std::ranges::count(kAggregateNames, syntax.name(), &AggregateName::first) > 0;
}

bool ScopeBinder::HasAggregate(const Expr& syntax) {
  return IsAggregate(syntax) || std::ranges::any_of(syntax.args(), HasAggregate);
}

Result<Value> ScopeBinder::BindAggregate(const Expr& call) {
  using enum ops::AggregateKind;
  if (grouping_ == nullptr) {
    return Refuse("an aggregate belongs in RETURN or WITH, and not inside another");
  }
  const std::string& name = call.name();
  const ops::AggregateKind kind =
      std::ranges::find(kAggregateNames, name, &AggregateName::first)->second;
  if (kind == kCount && call.args().empty()) {
    return AddAggregate(kCountRows, ValueBuilder::Integer(0), false);
  }
  const bool is_percentile = name.starts_with("percentile");
  if (call.args().size() != (is_percentile ? 2 : 1)) {
    return Refuse(name, " takes ", is_percentile ? "two arguments" : "one argument");
  }

  // The argument sees the rows before they are grouped.
  const bool distinct = call.args()[0].is_call("distinct");
  std::optional<Projected> projected = std::exchange(projected_, std::nullopt);
  const Result<Value> bound =
      BindWith(projected->before, distinct ? call.args()[0].args()[0] : call.args()[0]);
  projected_ = std::move(projected);
  ARROW_ASSIGN_OR_RAISE(Value argument, bound);
  if (query_.IsRandom(argument)) return Refuse("an aggregate cannot take rand()");
  if (std::ranges::count_if(query_.Needs(argument),
                            [&](int i) { return i >= projected_->first_new; })) {
    return Refuse("an aggregate cannot take what its own clause computes");
  }

  if (kind == kTotal || kind == kAverage || (kind == kCollect && name != "collect()")) {
    if (argument.type.is_duration()) return Refuse(name, " of durations is not supported");
    if (argument.type.is_null()) {
      ARROW_ASSIGN_OR_RAISE(argument, values_.AsInteger(argument));
    }
    if (!argument.type.is_number()) return Refuse(name, " cannot take ", argument.type.Name());
  }
  if (distinct || kind == kMinimum || kind == kMaximum) {
    ARROW_RETURN_NOT_OK(ValueBuilder::CheckComparable(argument.type));
  }
  ARROW_ASSIGN_OR_RAISE(Value result, AddAggregate(kind, argument, distinct));
  if (kind != kCollect || name == "collect()") return result;

  ARROW_ASSIGN_OR_RAISE(const Value floats, values_.Convert(result, arrow::list(arrow::float64())));
  if (!is_percentile) {
    return values_.Apply("deviation", DeviationsOfLists, floats.type.item(),
                         Values{floats, ValueBuilder::Integer(name == "stdev()" ? 1 : 0)});
  }
  ARROW_ASSIGN_OR_RAISE(const Value share, BindWith({}, call.args()[1]));
  const Operands args = {floats, values_.AsFloat(share)};
  if (name == "percentilecont()") {
    return values_.Apply("percentile", InterpolatePercentiles, floats.type.item(), args);
  }
  return values_.Subscript(result, values_.Apply("percentile_position", PercentilePositions,
                                                 CypherType::Of(arrow::int64()), args));
}

Result<Value> ScopeBinder::AddAggregate(ops::AggregateKind kind, Value argument, bool distinct) {
  using enum ops::AggregateKind;
  ops::Aggregate aggregate{kind, -1, distinct && kind != kMinimum && kind != kMaximum};
  if (kind == kCount) {
    argument = values_.AsIdentity(argument);
    if (!distinct) argument = values_.NullsOf(argument);
    const int variable = argument.variable();
    if (!distinct && variable >= 0 && query_.variables[variable].is_never_null) {
      aggregate.kind = kCountRows;
    } else if (argument.type.is_element() && argument.type.tables.size() == 1) {
      // The planner takes this back if the table has wide ids.
      aggregate.narrow = true;
      ARROW_ASSIGN_OR_RAISE(
          argument, values_.Apply("number_of", NumbersOfElements, CypherType::Of(arrow::uint64()),
                                  Values{argument}));
    }
  }
  std::vector<Assignment>& columns = grouping_->columns;
  if (aggregate.kind != kCountRows) {
    const auto known = std::ranges::find_if(columns, [&](const Assignment& column) {
      return expr::AreSame(*column.value.expr, *argument.expr);
    });
    aggregate.column = static_cast<int>(known - columns.begin());
    if (known == columns.end()) columns.push_back({.value = argument});
  }
  const auto known = std::ranges::find(grouping_->aggregates, aggregate);
  if (known != grouping_->aggregates.end()) {
    return values_.Read(grouping_->results[known - grouping_->aggregates.begin()]);
  }
  if (projected_->has_all_aggregates)
    return Refuse("to sort by this aggregate, make it an item too");
  const Result<TypePtr> arrow = ops::ResultTypeOf(aggregate.kind, argument.type.arrow);
  if (!arrow.ok()) return Refuse(arrow.status().message());
  CypherType type = CypherType::Of(*arrow);
  if (kind == kCollect) type = CypherType::List(argument.type);
  if (kind == kMinimum || kind == kMaximum) type = argument.type;
  grouping_->aggregates.push_back(aggregate);
  return values_.Read(grouping_->results.emplace_back(values_.AddStored(type)));
}

}  // namespace skipstone::graph
