#include <arrow/compute/expression.h>
#include <arrow/type.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "base/sort_unique.h"
#include "expr/bind.h"
#include "expr/sql/parser.h"
#include "filter/bound_filter.h"
#include "filter/compile.h"
#include "filter/node.h"
#include "filter/required_text.h"

namespace skipstone::filter {
namespace {

std::vector<int> ColumnsOf(Node& node) {
  std::vector<int> columns;
  VisitColumns(node, [&](const BoundColumn& column) { columns.push_back(column.index); });
  SortUnique(columns);
  return columns;
}

// Folding constants can leave a column unused, so those that remain are numbered afresh.
std::vector<ColumnPath> RenumberColumns(Node& root, const std::vector<ColumnPath>& bound) {
  const std::vector<int> used = ColumnsOf(root);
  VisitColumns(root, [&](BoundColumn& column) {
    column.index = static_cast<int>(std::ranges::lower_bound(used, column.index) - used.begin());
  });
  std::vector<ColumnPath> paths;
  paths.reserve(used.size());
  for (const int index : used) paths.push_back(bound[index]);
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
// One that can fail stays alone, since any of the others may guard it.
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
    if (columns.size() == 1 && !CanFail(part)) {
      group = group_of_column.try_emplace(columns[0], group).first->second;
    }
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(std::move(part));
  }
  return groups;
}

std::optional<std::pair<types::Int128, types::Int128>> RequiredRange(const Node& node) {
  const auto* const test = std::get_if<ValueTest>(&node.shape);
  if (test == nullptr || test->column.type.domain != types::Domain::kInteger ||
      test->on_null == Outcome::kTrue) {
    return std::nullopt;
  }
  const auto& steps = std::get<IntegerSteps>(test->steps);
  if (steps.cuts.empty()) return std::nullopt;
  return std::pair(
      steps.outcomes.front() == Outcome::kTrue ? -types::kHugeKey : steps.cuts.front(),
      steps.outcomes.back() == Outcome::kTrue ? types::kHugeKey : steps.cuts.back() - 1);
}

void AddConjuncts(Node root, BoundFilter& filter) {
  for (std::vector<Node>& group : GroupParts(std::move(root))) {
    auto node = std::make_shared<Node>(AllOf(std::move(group)));
    Complete(*node);
    Conjunct& conjunct =
        filter.conjuncts.emplace_back(Conjunct{node, ColumnsOf(*node), CanFail(*node)});
    if (conjunct.columns.size() == 1) conjunct.needle = RequiredText(*node);
    conjunct.range = RequiredRange(*node);
  }
  const auto is_safe = std::not_fn(&Conjunct::can_fail);
  if (!std::ranges::is_partitioned(filter.conjuncts, is_safe)) {
    std::ranges::stable_partition(filter.conjuncts, is_safe);
  }
}

Result<Node> CompileTree(const Expr& tree, expr::Binder& binder) {
  ARROW_ASSIGN_OR_RAISE(const expr::BoundExprPtr condition, binder.BindCondition(tree));
  ARROW_ASSIGN_OR_RAISE(Node root, Compile(condition, binder.columns()));
  std::vector<Node> parts = Moved(OperandsOf(root, kLogicalAnd));
  for (Node& part : parts) part = FactorOut(std::move(part));
  return AllOf(std::move(parts));
}

}  // namespace

Result<Expr> TreeOf(const Filter& filter) {
  std::vector<Expr> parts;
  if (!filter.sql.empty()) {
    ARROW_ASSIGN_OR_RAISE(Expr parsed, expr::ParseSql(filter.sql));
    parts.push_back(std::move(parsed));
  }
  if (filter.expression) parts.push_back(Expr::Opaque(*filter.expression));
  if (filter.tree) parts.push_back(*filter.tree);
  if (parts.empty()) return Expr::Boolean(true);
  return parts.size() == 1 ? parts[0] : Expr::Call("and", std::move(parts));
}

Result<BoundFilter> Bind(const Filter& filter, const arrow::Schema& schema,
                         expr::IsVariant is_variant) {
  if (filter.empty()) return BoundFilter();
  return CatchExceptions([&]() -> Result<BoundFilter> {
    ARROW_ASSIGN_OR_RAISE(const Expr tree, TreeOf(filter));
    expr::Binder binder(schema, filter.params, {}, std::move(is_variant));
    ARROW_ASSIGN_OR_RAISE(Node root, CompileTree(tree, binder));
    BoundFilter bound{RenumberColumns(root, binder.columns())};
    AddConjuncts(std::move(root), bound);
    return bound;
  });
}

Result<BoundFilter> BindAlso(const BoundFilter& filter, const Expr& condition,
                             const arrow::Schema& schema) {
  const expr::Params none;
  expr::Binder binder(schema, none);
  for (const ColumnPath& column : filter.columns) binder.Use(column);
  ARROW_ASSIGN_OR_RAISE(Node root, CompileTree(condition, binder));
  BoundFilter both{binder.columns(), filter.conjuncts};
  AddConjuncts(std::move(root), both);
  return both;
}

}  // namespace skipstone::filter
