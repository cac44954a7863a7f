#include "filter/predicate.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "runtime/polling_order.h"
#include "types/cell_reader.h"

namespace skipstone::filter {
namespace {

types::ValueKind KindOfOperand(const Operand& operand) {
  if (const auto* literal = std::get_if<types::Literal>(&operand)) return literal->kind;
  if (const auto* column = std::get_if<ColumnOperand>(&operand)) return column->column.type.kind;
  return types::ValueKind::kBoolean;
}

std::string Describe(const Operand& operand) {
  if (const auto* column = std::get_if<ColumnOperand>(&operand)) {
    return Concat("column ", QuoteExcerpt(column->path->name, '"'), " of type ",
                  PrintableLine(column->path->type->ToString()));
  }
  if (std::holds_alternative<Node>(operand)) return "a condition";
  return std::string(types::NameOf(KindOfOperand(operand)));
}

// Gives a string literal in `operand` the kind of `other`, and checks that the two compare.
Status Reconcile(const Operand& other, Operand& operand) {
  const types::ValueKind kind = KindOfOperand(other);
  if (auto* literal = std::get_if<types::Literal>(&operand)) {
    ARROW_RETURN_NOT_OK(types::AdoptKind(*literal, kind));
  }
  if (types::AreComparable(kind, KindOfOperand(operand))) return {};
  const bool wants_quotes = std::holds_alternative<types::Literal>(operand) &&
                            types::IsNumeric(KindOfOperand(operand)) &&
                            kind != types::ValueKind::kOther;
  return Error(ErrorKind::kFilter, "cannot compare ", Describe(other), " with ", Describe(operand),
               wants_quotes ? Concat("; write ", types::NameOf(kind), " in single quotes") : "");
}

Status RefuseCondition(const Operand& subject, std::string_view keyword) {
  if (!std::holds_alternative<Node>(subject)) return {};
  return Error(ErrorKind::kFilter, keyword, " applies to a column or a literal, not a condition");
}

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
  if (KindOfOperand(right) != types::ValueKind::kBoolean) {
    return Error(ErrorKind::kFilter, "cannot compare a condition with ", Describe(right));
  }
  ARROW_ASSIGN_OR_RAISE(Node other, BindCondition(std::move(right)));
  const TruthTable table = TableOf(
      [&](Outcome a, Outcome b) { return CompareConstants(LiteralOf(a), relation, LiteralOf(b)); });
  return JoinNodes(table, std::move(left), std::move(other));
}

// Rereads a number, or a string that stands for one, as a DOUBLE.
Status WidenToDouble(types::Literal& literal) {
  if (types::IsNumeric(literal.kind)) {
    literal = {.kind = types::ValueKind::kDouble, .floating = literal.ToFloating(false)};
  }
  return types::AdoptKind(literal, types::ValueKind::kDouble);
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
void KeepIfExact(types::Placement<Key> placement, std::vector<Key>& keys) {
  if (placement.exact) keys.push_back(std::move(placement.ceiling));
}

}  // namespace

Result<Node> BindCondition(Operand operand) {
  if (auto* node = std::get_if<Node>(&operand)) return std::move(*node);
  if (auto* literal = std::get_if<types::Literal>(&operand)) {
    ARROW_RETURN_NOT_OK(types::AdoptKind(*literal, types::ValueKind::kBoolean));
  }
  const types::ValueKind kind = KindOfOperand(operand);
  if (!types::AreComparable(kind, types::ValueKind::kBoolean)) {
    return Error(ErrorKind::kFilter, "expected a condition, found ", Describe(operand),
                 "; compare it with something");
  }
  return BindComparison(std::move(operand), kIsNotEqual, types::Literal::Boolean(false));
}

Result<Node> BindComparison(Operand left, Relation relation, Operand right) {
  // Conditions go to the left, then columns, then literals that are not strings.
  const bool string_first = left.index() == right.index() &&
                            std::holds_alternative<types::Literal>(left) &&
                            KindOfOperand(left) == types::ValueKind::kString;
  if (left.index() < right.index() || string_first) {
    left.swap(right);
    std::swap(relation.less, relation.greater);
  }
  ARROW_RETURN_NOT_OK(Reconcile(left, right));
  if (auto* node = std::get_if<Node>(&left)) {
    return CompareCondition(std::move(*node), relation, std::move(right));
  }
  if (const auto* literal = std::get_if<types::Literal>(&left)) {
    return Node{CompareConstants(*literal, relation, std::get<types::Literal>(right))};
  }
  const BoundColumn& column = std::get<ColumnOperand>(left).column;
  if (const auto* literal = std::get_if<types::Literal>(&right)) {
    return CompareWithLiteral(column, relation, *literal);
  }
  return CompareColumns(column, relation, std::get<ColumnOperand>(right).column);
}

Result<Node> BindBetween(Operand subject, Operand low, Operand high) {
  ARROW_RETURN_NOT_OK(RefuseCondition(subject, "BETWEEN"));
  // All three share one type, so a DOUBLE at one end stops the other from being rounded to FLOAT.
  if (KindOfOperand(subject) == types::ValueKind::kFloat &&
      (KindOfOperand(low) == types::ValueKind::kDouble ||
       KindOfOperand(high) == types::ValueKind::kDouble)) {
    for (types::Literal* end :
         {std::get_if<types::Literal>(&low), std::get_if<types::Literal>(&high)}) {
      if (end != nullptr) ARROW_RETURN_NOT_OK(WidenToDouble(*end));
    }
  }
  ARROW_ASSIGN_OR_RAISE(Node above, BindComparison(subject, kIsAtLeast, std::move(low)));
  ARROW_ASSIGN_OR_RAISE(Node below, BindComparison(std::move(subject), kIsAtMost, std::move(high)));
  return JoinNodes(kLogicalAnd, std::move(above), std::move(below));
}

Node BindPrefix(const BoundColumn& column, std::string prefix) {
  ByteSteps steps(OutcomeOf(prefix.empty()));
  steps.Append(prefix, Outcome::kTrue);
  while (prefix.ends_with('\xFF')) prefix.pop_back();
  if (!prefix.empty()) {
    prefix.back() = static_cast<char>(prefix.back() + 1);
    steps.Append(std::move(prefix), Outcome::kFalse);
  }
  return {ValueTest{column, std::move(steps)}};
}

Result<Node> BindLike(const Operand& subject, const Operand& pattern, const Operand& escape) {
  bool has_null = false;
  for (const Operand* operand : {&subject, &pattern, &escape}) {
    const types::ValueKind kind = KindOfOperand(*operand);
    has_null = has_null || kind == types::ValueKind::kNull;
    if (kind != types::ValueKind::kString && kind != types::ValueKind::kNull) {
      return Error(ErrorKind::kFilter, "LIKE needs strings, found ", Describe(*operand));
    }
    if (operand != &subject && !std::holds_alternative<types::Literal>(*operand)) {
      return Error(ErrorKind::kFilter, "LIKE needs a literal pattern, found ", Describe(*operand));
    }
  }
  if (has_null) return Node{Outcome::kNull};
  ARROW_ASSIGN_OR_RAISE(LikePattern like,
                        LikePattern::Make(std::get<types::Literal>(pattern).bytes,
                                          std::get<types::Literal>(escape).bytes));
  if (const auto* literal = std::get_if<types::Literal>(&subject)) {
    return Node{OutcomeOf(like.Matches(literal->bytes))};
  }
  const BoundColumn& column = std::get<ColumnOperand>(subject).column;
  if (like.is_exact()) {
    return CompareWithLiteral(column, kIsEqual,
                              {.kind = types::ValueKind::kString, .bytes = like.prefix()});
  }
  if (like.is_prefix()) return BindPrefix(column, like.prefix());
  if (like.prefix().empty()) return Node{LikeTest{column, std::move(like)}};
  // The prefix adds nothing to the meaning, but bounds can speak about it.
  Node range = BindPrefix(column, like.prefix());
  return JoinNodes(kLogicalAnd, std::move(range), {LikeTest{column, std::move(like)}});
}

Result<InList> InList::Make(Operand subject, bool nulls_count) {
  ARROW_RETURN_NOT_OK(RefuseCondition(subject, "IN"));
  return InList(std::move(subject), nulls_count);
}

InList::InList(Operand subject, bool nulls_count)
    : subject_(std::move(subject)), nulls_count_(nulls_count) {}

Status InList::Add(Operand item) {
  has_double_ = has_double_ || KindOfOperand(item) == types::ValueKind::kDouble;
  const auto* subject = std::get_if<ColumnOperand>(&subject_);
  auto* literal = std::get_if<types::Literal>(&item);
  if (!nulls_count_ && literal == nullptr) {
    return Error(ErrorKind::kFilter, "a list in brackets takes only literals; use parentheses");
  }
  if (!nulls_count_ && literal->kind == types::ValueKind::kNull) return {};
  if (subject == nullptr || literal == nullptr) {
    ARROW_ASSIGN_OR_RAISE(Node equal, BindComparison(subject_, kIsEqual, std::move(item)));
    const auto* outcome = std::get_if<Outcome>(&equal.shape);
    if (outcome == nullptr || *outcome != Outcome::kFalse) others_.push_back(std::move(equal));
    return {};
  }
  const types::ValueType& type = subject->column.type;
  types::Literal unrounded = type.kind == types::ValueKind::kFloat ? *literal : types::Literal();
  ARROW_RETURN_NOT_OK(Reconcile(subject_, item));
  if (literal->kind == types::ValueKind::kNull) {
    has_null_ = true;
  } else if (type.has_byte_keys()) {
    KeepIfExact(types::PlaceLiteral<std::string>(*literal, type), byte_keys_);
  } else {
    KeepIfExact(types::PlaceLiteral<types::Int128>(*literal, type), keys_);
  }
  if (unrounded.kind != types::ValueKind::kNull) {
    ARROW_RETURN_NOT_OK(WidenToDouble(unrounded));
    unrounded_keys_.push_back(types::FloatKey(unrounded.floating));
  }
  return {};
}

Status InList::AddAll(const arrow::ArrayData& items) {
  const types::ValueType type = types::ValueTypeOf(*items.type);
  if (type.kind == types::ValueKind::kOther) {
    return Error(ErrorKind::kFilter, "cannot compare values of type ",
                 PrintableLine(items.type->ToString()));
  }
  const types::CellReader reader(items);
  for (int64_t row = 0; row < items.length; ++row) {
    if ((row + 1) % kPollListItems == 0) ARROW_RETURN_NOT_OK(runtime::PollThisThread());
    ARROW_RETURN_NOT_OK(Add(types::Literal::FromCell(reader, type, row)));
  }
  return {};
}

Result<Node> InList::Finish() && {
  if (KindOfOperand(subject_) == types::ValueKind::kNull) return Node{Outcome::kNull};
  if (const auto* subject = std::get_if<ColumnOperand>(&subject_)) {
    ValueTest test =
        UniformTest(subject->column, has_null_ ? Outcome::kNull : Outcome::kFalse, Outcome::kNull);
    test.names_values = true;
    if (has_double_ && !unrounded_keys_.empty()) keys_.swap(unrounded_keys_);
    if (auto* steps = std::get_if<ByteSteps>(&test.steps)) {
      ARROW_RETURN_NOT_OK(AppendPoints(std::move(byte_keys_), *steps));
    } else {
      ARROW_RETURN_NOT_OK(AppendPoints(std::move(keys_), std::get<IntegerSteps>(test.steps)));
    }
    others_.push_back({std::move(test)});
  }
  return AnyOf(std::move(others_));
}

}  // namespace skipstone::filter
