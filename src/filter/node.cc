#include "filter/node.h"

#include <algorithm>
#include <map>
#include <utility>

#include "filter/step_lookup.h"

namespace skipstone::filter {
namespace {

template <typename Key>
void MapSteps(const OutcomeMap& map, Steps<Key>& steps) {
  Steps<Key> mapped(map[steps.outcomes[0]]);
  for (size_t i = 0; i < steps.cuts.size(); ++i) {
    mapped.Append(std::move(steps.cuts[i]), map[steps.outcomes[i + 1]]);
  }
  steps = std::move(mapped);
}

template <typename Key>
Steps<Key> JoinSteps(const TruthTable& table, Steps<Key> a, Steps<Key> b) {
  Steps<Key> joined(table[a.outcomes[0]][b.outcomes[0]]);
  size_t i = 0;
  size_t j = 0;
  while (i < a.cuts.size() || j < b.cuts.size()) {
    const bool from_a = j == b.cuts.size() || (i < a.cuts.size() && a.cuts[i] < b.cuts[j]);
    Key& cut = from_a ? a.cuts[i++] : b.cuts[j++];
    joined.Append(std::move(cut), table[a.outcomes[i]][b.outcomes[j]]);
  }
  return joined;
}

// REQUIRES: both test the same column.
ValueTest JoinTests(const TruthTable& table, ValueTest a, ValueTest b) {
  std::visit(
      [&]<typename S>(S& steps) {
        steps = JoinSteps(table, std::move(steps), std::move(std::get<S>(b.steps)));
      },
      a.steps);
  a.on_null = table[a.on_null][b.on_null];
  a.names_values = a.names_values || b.names_values;
  return a;
}

// Joins by halves, so that no step is copied more than log n times.
ValueTest JoinAllTests(const TruthTable& table, std::vector<ValueTest> tests) {
  for (size_t stride = 1; stride < tests.size(); stride *= 2) {
    for (size_t i = 0; i + stride < tests.size(); i += 2 * stride) {
      tests[i] = JoinTests(table, std::move(tests[i]), std::move(tests[i + stride]));
    }
  }
  return std::move(tests[0]);
}

// REQUIRES: `table` is AND or OR, whose operands may be regrouped, and `neutral` changes nothing.
Node JoinAll(const TruthTable& table, Outcome neutral, std::vector<Node> operands) {
  Outcome constant = neutral;
  std::vector<Node> kept;
  struct Group {
    size_t position;  // In `kept`.
    std::vector<ValueTest> tests;
  };
  std::map<int, Group> groups;
  const auto add = [&](Node& operand) {
    if (const auto* outcome = std::get_if<Outcome>(&operand.shape)) {
      constant = table[constant][*outcome];
    } else if (auto* test = std::get_if<ValueTest>(&operand.shape)) {
      const auto [group, is_new] = groups.try_emplace(test->column.index, Group{kept.size()});
      if (is_new) kept.emplace_back();
      group->second.tests.push_back(std::move(*test));
    } else {
      kept.push_back(std::move(operand));
    }
  };
  for (Node& operand : operands) {
    auto* junction = std::get_if<Junction>(&operand.shape);
    if (junction != nullptr && junction->table == table) {
      for (Node& inner : junction->operands) add(inner);
    } else {
      add(operand);
    }
  }
  if (kept.empty() || constant == kLogicalNot[neutral]) return {constant};
  for (auto& [column, group] : groups) {
    kept[group.position] = {JoinAllTests(table, std::move(group.tests))};
  }
  if (constant != neutral) kept[0] = MapNode(table[constant], std::move(kept[0]));
  if (kept.size() == 1) return std::move(kept[0]);
  return {Junction{table, std::move(kept)}};
}

// Calls `visit` on `node` and on every node below it.
void VisitNodes(Node& node, const std::function<void(Node&)>& visit) {
  visit(node);
  std::vector<Node>* below = nullptr;
  if (auto* junction = std::get_if<Junction>(&node.shape)) below = &junction->operands;
  if (auto* mapping = std::get_if<Mapping>(&node.shape)) below = &mapping->operand;
  if (auto* test = std::get_if<ExprTest>(&node.shape)) below = &test->preimage;
  if (below == nullptr) return;
  for (Node& child : *below) VisitNodes(child, visit);
}

}  // namespace

types::Int128 ColumnComparison::Side::Convert(types::Int128 key) const {
  if (floating == types::ValueKind::kNull)
    return factor == 1 ? key : types::SaturatingProduct(key, factor);
  const double value = static_cast<double>(key) / divisor;
  return types::FloatKey(floating == types::ValueKind::kFloat ? static_cast<float>(value) : value);
}

Node MapNode(const OutcomeMap& map, Node operand) {
  if (auto* outcome = std::get_if<Outcome>(&operand.shape)) {
    *outcome = map[*outcome];
  } else if (auto* test = std::get_if<ValueTest>(&operand.shape)) {
    std::visit([&](auto& steps) { MapSteps(map, steps); }, test->steps);
    test->on_null = map[test->on_null];
  } else if (auto* mapping = std::get_if<Mapping>(&operand.shape)) {
    for (Outcome& entry : mapping->map.entries) entry = map[entry];
  } else {
    Mapping mapped{map};
    mapped.operand.push_back(std::move(operand));
    return {std::move(mapped)};
  }
  return operand;
}

Node JoinNodes(const TruthTable& table, Node left, Node right) {
  if (const auto* outcome = std::get_if<Outcome>(&left.shape)) {
    return MapNode(table[*outcome], std::move(right));
  }
  if (const auto* outcome = std::get_if<Outcome>(&right.shape)) {
    OutcomeMap map{};
    for (const Outcome from : kOutcomes) map[from] = table[from][*outcome];
    return MapNode(map, std::move(left));
  }
  auto* a = std::get_if<ValueTest>(&left.shape);
  auto* b = std::get_if<ValueTest>(&right.shape);
  if (a != nullptr && b != nullptr && a->column.index == b->column.index) {
    return {JoinTests(table, std::move(*a), std::move(*b))};
  }
  std::vector<Node> operands;
  operands.push_back(std::move(left));
  operands.push_back(std::move(right));
  if (table == kLogicalAnd) return AllOf(std::move(operands));
  if (table == kLogicalOr) return AnyOf(std::move(operands));
  return {Junction{table, std::move(operands)}};
}

Node AllOf(std::vector<Node> operands) {
  return JoinAll(kLogicalAnd, Outcome::kTrue, std::move(operands));
}

Node AnyOf(std::vector<Node> operands) {
  return JoinAll(kLogicalOr, Outcome::kFalse, std::move(operands));
}

void VisitColumns(Node& node, const std::function<void(BoundColumn&)>& visit) {
  VisitNodes(node, [&](Node& inner) {
    if (auto* test = std::get_if<ValueTest>(&inner.shape)) {
      visit(test->column);
    } else if (auto* like = std::get_if<LikeTest>(&inner.shape)) {
      visit(like->column);
    } else if (auto* comparison = std::get_if<ColumnComparison>(&inner.shape)) {
      visit(comparison->left.column);
      visit(comparison->right.column);
    } else if (auto* computed = std::get_if<ExprTest>(&inner.shape)) {
      for (ExprTest::Input& input : computed->inputs) visit(input.column);
    }
  });
}

bool CanFail(const Node& node) {
  if (const auto* junction = std::get_if<Junction>(&node.shape)) {
    return std::ranges::any_of(junction->operands, CanFail);
  }
  if (const auto* mapping = std::get_if<Mapping>(&node.shape)) return CanFail(mapping->operand[0]);
  const auto* computed = std::get_if<ExprTest>(&node.shape);
  return computed != nullptr && computed->can_fail;
}

// A junction is visited before its operands, so no test moves once its lookup views it.
void Complete(Node& node) {
  VisitNodes(node, [](Node& inner) {
    if (auto* test = std::get_if<ValueTest>(&inner.shape)) {
      const auto& outcomes =
          std::visit([](const auto& steps) -> const auto& { return steps.outcomes; }, test->steps);
      for (const Outcome outcome : outcomes) test->outcomes_of_values |= SetOf(outcome);
      test->lookup = std::make_shared<const StepLookup>(*test);
    } else if (auto* junction = std::get_if<Junction>(&inner.shape)) {
      if (junction->table != kLogicalAnd && junction->table != kLogicalOr) return;
      junction->guarded =
          std::ranges::stable_partition(junction->operands, std::not_fn(CanFail)).size();
    }
  });
}

}  // namespace skipstone::filter
