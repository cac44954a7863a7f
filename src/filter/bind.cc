#include <arrow/type.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "filter/arrow_filter.h"
#include "filter/bound_filter.h"
#include "filter/column_names.h"
#include "filter/node.h"
#include "filter/sql_parser.h"
#include "filter/step_lookup.h"

namespace skipstone::filter {
namespace {

template <typename Visit>
void VisitColumnIndices(Node& root, const Visit& visit) {
  VisitNodes(root, [&](Node& node) {
    if (auto* test = std::get_if<ValueTest>(&node.shape)) {
      visit(test->column.index);
    } else if (auto* like = std::get_if<LikeTest>(&node.shape)) {
      visit(like->column.index);
    } else if (auto* comparison = std::get_if<ColumnComparison>(&node.shape)) {
      visit(comparison->left.column.index);
      visit(comparison->right.column.index);
    } else if (auto* arrow_test = std::get_if<ArrowTest>(&node.shape)) {
      for (int& index : arrow_test->columns) visit(index);
    }
  });
}

std::vector<int> ColumnsOf(Node& node) {
  std::vector<int> columns;
  VisitColumnIndices(node, [&](int index) { columns.push_back(index); });
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

// Folding constants can leave a column unused, so those that remain are numbered afresh.
std::vector<ColumnPath> RenumberColumns(Node& root, const ColumnRegistry& registry) {
  const std::vector<int> used = ColumnsOf(root);
  VisitColumnIndices(root, [&](int& index) {
    index = static_cast<int>(std::ranges::lower_bound(used, index) - used.begin());
  });
  std::vector<ColumnPath> paths;
  paths.reserve(used.size());
  for (const int index : used) paths.push_back(*registry.at(index).path);
  return paths;
}

bool AreSame(const ValueTest& a, const ValueTest& b) {
  return a.column.index == b.column.index && a.on_null == b.on_null && a.steps == b.steps;
}

// The operands of `node` if it joins them by `table`, and otherwise the node itself.
std::span<Node> OperandsOf(Node& node, const TruthTable& table) {
  auto* junction = std::get_if<Junction>(&node.shape);
  if (junction != nullptr && junction->table == table) return junction->operands;
  return {&node, 1};
}

std::vector<Node> Moved(std::span<Node> nodes) {
  return {std::make_move_iterator(nodes.begin()), std::make_move_iterator(nodes.end())};
}

// (a AND b) OR (a AND c) is a AND (b OR c), nulls included. Then `a` is a conjunct of its own: it
// is tested once, and the columns of b and c are read only for the rows that pass it.
Node FactorOut(Node node) {
  const std::span<Node> branches = OperandsOf(node, kLogicalOr);
  if (branches.size() < 2) return node;
  std::vector<Node> factors;
  for (Node& candidate : OperandsOf(branches[0], kLogicalAnd)) {
    const auto* const test = std::get_if<ValueTest>(&candidate.shape);
    if (test == nullptr) continue;
    std::vector<Node*> copies;
    for (Node& branch : branches) {
      const std::span<Node> parts = OperandsOf(branch, kLogicalAnd);
      const auto copy = std::ranges::find_if(parts, [&](const Node& part) {
        const auto* const other = std::get_if<ValueTest>(&part.shape);
        return other != nullptr && AreSame(*test, *other);
      });
      if (copy == parts.end()) break;
      copies.push_back(&*copy);
    }
    if (copies.size() < branches.size()) continue;
    factors.push_back(std::move(candidate));
    for (Node* const copy : copies) *copy = {Outcome::kTrue};
  }
  if (factors.empty()) return node;
  std::vector<Node> rest;
  for (Node& branch : branches) rest.push_back(AllOf(Moved(OperandsOf(branch, kLogicalAnd))));
  factors.push_back(AnyOf(std::move(rest)));
  return AllOf(std::move(factors));
}

// The operands of a top-level AND, with those that read the same single column together.
std::vector<std::vector<Node>> GroupParts(Node root) {
  std::vector<Node> parts;
  auto* junction = std::get_if<Junction>(&root.shape);
  const auto* outcome = std::get_if<Outcome>(&root.shape);
  if (junction != nullptr && junction->table == kLogicalAnd) {
    parts = std::move(junction->operands);
  } else if (outcome == nullptr || *outcome != Outcome::kTrue) {
    parts.push_back(std::move(root));
  }
  std::vector<std::vector<Node>> groups;
  std::map<int, size_t> group_of_column;
  for (Node& part : parts) {
    const std::vector<int> columns = ColumnsOf(part);
    size_t group = groups.size();
    if (columns.size() == 1) group = group_of_column.try_emplace(columns[0], group).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(std::move(part));
  }
  return groups;
}

Conjunct MakeConjunct(std::vector<Node> parts) {
  auto node = std::make_shared<Node>(AllOf(std::move(parts)));
  VisitNodes(*node, [](Node& inner) {
    if (auto* test = std::get_if<ValueTest>(&inner.shape)) {
      const auto& outcomes =
          std::visit([](const auto& steps) -> const auto& { return steps.outcomes; }, test->steps);
      for (const Outcome outcome : outcomes) test->outcomes_of_values |= SetOf(outcome);
      test->lookup = std::make_shared<const StepLookup>(*test);
    }
  });
  std::vector<int> columns = ColumnsOf(*node);
  return {std::move(node), std::move(columns)};
}

}  // namespace

Result<BoundFilter> Bind(const Filter& filter, const arrow::Schema& schema) {
  return CatchExceptions([&]() -> Result<BoundFilter> {
    ColumnRegistry registry;
    std::vector<Node> parts;
    if (!filter.sql.empty()) {
      ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), ParseSql(filter, schema, registry));
    }
    if (filter.expression) {
      ARROW_ASSIGN_OR_RAISE(parts.emplace_back(),
                            BindArrowExpression(*filter.expression, schema, registry));
    }
    Node root = AllOf(std::move(parts));
    parts = Moved(OperandsOf(root, kLogicalAnd));
    for (Node& part : parts) part = FactorOut(std::move(part));
    root = AllOf(std::move(parts));
    BoundFilter bound{RenumberColumns(root, registry)};
    for (std::vector<Node>& group : GroupParts(std::move(root))) {
      bound.conjuncts.push_back(MakeConjunct(std::move(group)));
    }
    return bound;
  });
}

}  // namespace skipstone::filter
