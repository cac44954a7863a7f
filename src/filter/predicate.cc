#include "filter/predicate.h"

#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "expr/bound_expr.h"
#include "runtime/polling_order.h"
#include "types/cell_reader.h"
#include "types/keys.h"

namespace skipstone::filter {
namespace {

// Gives every value that is not null the same outcome.
ValueTest UniformTest(const BoundColumn& column, Outcome on_value, Outcome on_null) {
  if (column.type.has_byte_keys()) return {column, ByteSteps(on_value), on_null};
  return {column, IntegerSteps(on_value), on_null};
}

Node CompareWithLiteral(const BoundColumn& column, Relation relation,
                        const types::Literal& literal) {
  if (literal.kind == types::ValueKind::kNull) {
    if (!relation.null_is_value) return {Outcome::kNull};
    return {UniformTest(column, relation.OnNull(false), relation.OnNull(true))};
  }
  ValueTest test = UniformTest(column, OutcomeOf(relation.less), relation.OnNull(false));
  test.names_values = relation.less == relation.greater;
  std::visit(
      [&]<typename Key>(Steps<Key>& steps) {
        const auto [key, exact] = types::PlaceLiteral<Key>(literal, column.type);
        if (exact) steps.Append(key, OutcomeOf(relation.equal));
        steps.Append(exact ? Successor(key) : key, OutcomeOf(relation.greater));
      },
      test.steps);
  return {std::move(test)};
}

Outcome CompareConstants(const types::Literal& a, Relation relation, const types::Literal& b) {
  if (a.kind == types::ValueKind::kNull || b.kind == types::ValueKind::kNull) {
    return relation.OnNull(a.kind == b.kind);
  }
  return OutcomeOf(relation.Holds(types::CompareLiterals(a, b)));
}

Node CompareColumns(const BoundColumn& left, Relation relation, const BoundColumn& right) {
  ColumnComparison comparison{{left}, {right}, relation};
  const types::ValueType& a = left.type;
  const types::ValueType& b = right.type;
  if (a.is_wide_decimal() || b.is_wide_decimal()) {
    comparison.as_literals = true;
  } else if (a.domain != b.domain) {
    ColumnComparison::Side& exact = types::IsFloating(a.kind) ? comparison.right : comparison.left;
    exact.floating = types::IsFloating(a.kind) ? a.kind : b.kind;
    exact.divisor = types::ExactNumber::FromUnscaled(1, -exact.column.type.scale).ToFloating(false);
  } else if (a.domain == types::Domain::kInteger) {
    const std::optional<types::Int128> up = types::UnitRatio(a, b);
    const std::optional<types::Int128> down = types::UnitRatio(b, a);
    comparison.left.factor = up.value_or(1);
    comparison.right.factor = down.value_or(1);
    comparison.as_literals = !up && !down;
  }
  return {comparison};
}

types::Literal LiteralOf(Outcome outcome) {
  return outcome == Outcome::kNull ? types::Literal()
                                   : types::Literal::Boolean(outcome == Outcome::kTrue);
}

Result<Node> CompareCondition(Node left, Relation relation, Operand right) {
  if (const auto* literal = std::get_if<types::Literal>(&right)) {
    OutcomeMap map{};
    for (const Outcome a : kOutcomes) map[a] = CompareConstants(LiteralOf(a), relation, *literal);
    return MapNode(map, std::move(left));
  }
  ARROW_ASSIGN_OR_RAISE(Node other, TestTruth(std::move(right)));
  const TruthTable table = TableOf(
      [&](Outcome a, Outcome b) { return CompareConstants(LiteralOf(a), relation, LiteralOf(b)); });
  return JoinNodes(table, std::move(left), std::move(other));
}

constexpr int64_t kPollListItems = 256 << 10;

template <typename Key>
Status AppendPoints(std::vector<Key> keys, Steps<Key>& steps) {
  if (!std::ranges::is_sorted(keys)) {
    ARROW_RETURN_NOT_OK(
        runtime::WithPollingLess([&](auto less) { std::ranges::sort(keys, less); }));
  }
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  const Outcome between = steps.outcomes.back();
  steps.cuts.reserve(2 * keys.size());
  for (int64_t done = 0; Key& key : keys) {
    if (++done % kPollListItems == 0) ARROW_RETURN_NOT_OK(runtime::PollThisThread());
    Key next = Successor(key);
    steps.Append(std::move(key), Outcome::kTrue);
    steps.Append(std::move(next), between);
  }
  return {};
}

template <typename Key>
Status AppendItems(const arrow::ArrayData& items, const types::ValueType& type, bool ieee,
                   Steps<Key>& steps) {
  const types::ValueType item_type = types::ValueTypeOf(*items.type);
  const bool is_plain =
      item_type.kind != types::ValueKind::kOther && !types::IsInstant(item_type.kind);
  const types::CellReader cells(items);
  std::vector<Key> keys;
  for (int64_t row = 0; row < items.length; ++row) {
    if ((row + 1) % kPollListItems == 0) ARROW_RETURN_NOT_OK(runtime::PollThisThread());
    if (cells.IsNull(row)) continue;
    types::Literal item =
        is_plain ? types::Literal::FromCell(cells, item_type, row) : expr::LiteralAt(items, row);
    ARROW_RETURN_NOT_OK(types::AdoptKind(item, type.kind));
    if (ieee && std::isnan(item.floating)) continue;
    auto [key, exact] = types::PlaceLiteral<Key>(item, type);
    if (exact) keys.push_back(std::move(key));
  }
  return AppendPoints(std::move(keys), steps);
}

Node TestPrefix(const BoundColumn& column, const std::string& prefix) {
  ByteSteps steps(OutcomeOf(prefix.empty()));
  steps.Append(prefix, Outcome::kTrue);
  if (std::string past = types::PastPrefix(prefix); !past.empty()) {
    steps.Append(std::move(past), Outcome::kFalse);
  }
  return {ValueTest{column, std::move(steps)}};
}

// Conditions go to the left, then columns, then literals.
void PutInOrder(Operand& left, Relation& relation, Operand& right) {
  if (left.index() >= right.index()) return;
  left.swap(right);
  std::swap(relation.less, relation.greater);
}

}  // namespace

Result<Node> TestTruth(Operand operand) {
  if (auto* node = std::get_if<Node>(&operand)) return std::move(*node);
  return TestRelation(std::move(operand), kIsNotEqual, types::Literal::Boolean(false));
}

Result<Node> TestRelation(Operand left, Relation relation, Operand right) {
  PutInOrder(left, relation, right);
  auto* const literal = std::get_if<types::Literal>(&right);
  if (const auto* first = std::get_if<types::Literal>(&left)) {
    return Node{CompareConstants(*first, relation, *literal)};
  }
  const auto* const column = std::get_if<BoundColumn>(&left);
  if (literal != nullptr) {
    ARROW_RETURN_NOT_OK(types::AdoptKind(
        *literal, column != nullptr ? column->type.kind : types::ValueKind::kBoolean));
  }
  if (column == nullptr) {
    return CompareCondition(std::get<Node>(std::move(left)), relation, std::move(right));
  }
  if (literal != nullptr) return CompareWithLiteral(*column, relation, *literal);
  return CompareColumns(*column, relation, std::get<BoundColumn>(right));
}

Result<Node> TestIeeeRelation(Operand left, Relation relation, Operand right) {
  PutInOrder(left, relation, right);
  const auto* const column = std::get_if<BoundColumn>(&left);
  auto* const literal = std::get_if<types::Literal>(&right);
  const bool unequal = relation.less && relation.greater;
  if (literal != nullptr) {
    if (column != nullptr) ARROW_RETURN_NOT_OK(types::AdoptKind(*literal, column->type.kind));
    if (std::isnan(literal->floating)) relation = {unequal, unequal, unequal};
  }
  if (column == nullptr || literal == nullptr || literal->kind == types::ValueKind::kNull) {
    return TestRelation(std::move(left), relation, std::move(right));
  }
  // Beyond 2^53 the shortest decimal of a double is not its value.
  if (const double size = std::abs(literal->floating);
      column->type.kind == types::ValueKind::kExact && size > 0x1p53 && size < 0x1p127) {
    *literal = {.kind = types::ValueKind::kExact,
                .exact = types::ExactNumber::FromUnscaled(
                    static_cast<types::Int128>(literal->floating), 0)};
  }
  Node node = CompareWithLiteral(*column, relation, *literal);
  if (!types::IsFloating(column->type.kind) || unequal || !relation.greater) return node;
  const types::Literal nan = {.kind = types::ValueKind::kDouble,
                              .floating = std::numeric_limits<double>::quiet_NaN()};
  return JoinNodes(kLogicalAnd, std::move(node), CompareWithLiteral(*column, kIsLess, nan));
}

Node TestLike(const BoundColumn& column, expr::LikePattern pattern) {
  if (pattern.is_exact()) {
    return CompareWithLiteral(column, kIsEqual,
                              {.kind = types::ValueKind::kString, .bytes = pattern.prefix()});
  }
  if (pattern.is_prefix()) return TestPrefix(column, pattern.prefix());
  if (pattern.prefix().empty()) return Node{LikeTest{column, std::move(pattern)}};
  // The prefix adds nothing to the meaning, but bounds can speak about it.
  Node range = TestPrefix(column, pattern.prefix());
  return JoinNodes(kLogicalAnd, std::move(range), {LikeTest{column, std::move(pattern)}});
}

Result<Node> TestIn(const BoundColumn& column, const arrow::ArrayData& items, bool ieee) {
  const Outcome on_miss = items.ComputeLogicalNullCount() > 0 ? Outcome::kNull : Outcome::kFalse;
  ValueTest test = UniformTest(column, on_miss, Outcome::kNull);
  test.names_values = true;
  ARROW_RETURN_NOT_OK(std::visit(
      [&](auto& steps) { return AppendItems(items, column.type, ieee, steps); }, test.steps));
  return Node{std::move(test)};
}

}  // namespace skipstone::filter
