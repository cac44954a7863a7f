#include "filter/compile.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "expr/constant_list.h"
#include "filter/predicate.h"
#include "filter/preimage.h"
#include "types/array_writer.h"
#include "types/calendar.h"

namespace skipstone::filter {
namespace {

using expr::BoundExpr;
using expr::BoundExprPtr;
using types::ValueKind;

constexpr auto kRelations = std::to_array<std::pair<std::string_view, Relation>>({
    {"equal", kIsEqual},
    {"not_equal", kIsNotEqual},
    {"less", kIsLess},
    {"less_equal", kIsAtMost},
    {"greater", kIsGreater},
    {"greater_equal", kIsAtLeast},
    {"is_not_distinct_from", kIsNotDistinct},
    {"is_distinct_from", kIsDistinct},
});

constexpr auto kMaps = std::to_array<std::pair<std::string_view, OutcomeMap>>({
    {"not", kLogicalNot},
    {"is_true", {{Outcome::kFalse, Outcome::kFalse, Outcome::kTrue}}},
    {"is_false", {{Outcome::kTrue, Outcome::kFalse, Outcome::kFalse}}},
});

ValueKind KindOfValue(const BoundExpr& value) { return types::ValueTypeOf(*value.type).kind; }

bool IsIntervalType(const arrow::DataType& type) {
  return type.id() == arrow::Type::INTERVAL_MONTH_DAY_NANO;
}

// An interval has no key, but a constant one can be placed among those of a duration.
ValueKind KindOfConstant(const arrow::DataType& type) {
  if (IsIntervalType(type)) return ValueKind::kDuration;
  return types::ValueTypeOf(type).kind;
}

TypePtr IntervalLengthType() { return arrow::decimal128(arrow::Decimal128Type::kMaxPrecision, 0); }

// Intervals compare by their lengths, which as numbers have keys.
Result<ArrayPtr> IntervalLengths(const arrow::ArrayData& intervals) {
  ARROW_ASSIGN_OR_RAISE(auto lengths,
                        types::FixedWriter::Make(IntervalLengthType(), intervals.length));
  lengths.AddNullsOf(intervals);
  for (int64_t row = 0; row < intervals.length; ++row) {
    lengths.SetKey(row, intervals.GetValues<types::Interval>(1)[row].TotalNanos());
  }
  return lengths.Finish();
}

Result<BoundExprPtr> LengthOfInterval(const BoundExprPtr& interval) {
  const auto kernel = [](std::span<const expr::Vector> args, int64_t /*rows*/) {
    return IntervalLengths(*args[0].values());
  };
  return expr::MakeCall(
      "interval_length", {interval},
      {.type = IntervalLengthType(), .kernel = kernel, .monotony = expr::Monotony::kRising});
}

std::optional<std::string> TextOfConstant(const BoundExpr& value) {
  if (!value.is_constant()) return std::nullopt;
  types::Literal literal = expr::LiteralOf(value);
  if (literal.kind != ValueKind::kString) return std::nullopt;
  return std::move(literal.bytes);
}

// The integer as a DOUBLE, if that holds it exactly.
std::optional<types::Literal> AsExactDouble(const types::Literal& number) {
  constexpr types::Int128 kMostExact = types::Int128{1} << 53;
  const auto [integer, exact] = number.exact.Place(0);
  if (!exact || integer > kMostExact || integer < -kMostExact) return std::nullopt;
  return types::Literal{.kind = ValueKind::kDouble, .floating = static_cast<double>(integer)};
}

bool IsVolatile(const BoundExpr& value) {
  return value.overload.is_volatile ||
         std::ranges::any_of(value.args, [](const BoundExprPtr& arg) { return IsVolatile(*arg); });
}

// Works in two passes. In the first, each computed value stands as one more column, so that its
// tests are made and joined as those of any column are. The second replaces those tests.
class Compiler {
 public:
  explicit Compiler(std::span<const expr::ColumnPath> columns) : columns_(columns) {}

  Result<Node> Run(const BoundExprPtr& condition) {
    ARROW_ASSIGN_OR_RAISE(Node root, Condition(condition));
    if (std::ranges::any_of(computed_,
                            [](const BoundExprPtr& value) { return IsVolatile(*value); })) {
      return Error(ErrorKind::kFilter, "a filter cannot call a function whose result is random");
    }
    return computed_.empty() ? std::move(root) : Lower(std::move(root));
  }

 private:
  // Unset where no leaf fits, so that the evaluator must compute the call.
  using Attempt = Result<std::optional<Node>>;

  Result<Node> Condition(const BoundExprPtr& condition) {
    ARROW_ASSIGN_OR_RAISE(Operand operand, OperandOf(condition));
    return TestTruth(std::move(operand));
  }

  Result<Operand> OperandOf(const BoundExprPtr& value) {
    if (value->is_constant()) return expr::LiteralOf(*value);
    if (types::StorageOf(*value->type).id() == arrow::Type::NA) return types::Literal();
    if (value->is_call() && value->type->id() == arrow::Type::BOOL) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Node> node, Test(*value));
      if (node) return *std::move(node);
    }
    return ColumnOf(value);
  }

  BoundColumn ColumnOf(const BoundExprPtr& value) {
    const types::ValueType type = types::ValueTypeOf(*value->type);
    if (value->is_column()) return {value->column, type};
    if (value->is_call("cast") && arrow::is_string(value->type->id()) &&
        KindOfValue(*value->args[0]) == ValueKind::kString) {
      return ColumnOf(value->args[0]);
    }
    // Repeats stand close together, and a long chain must not take quadratic time.
    constexpr size_t kLookBack = 32;
    size_t index = computed_.size() - std::min(computed_.size(), kLookBack);
    while (index < computed_.size() && !expr::AreSame(*computed_[index], *value)) ++index;
    if (index == computed_.size()) computed_.push_back(value);
    return {static_cast<int>(columns_.size() + index), type};
  }

  Attempt Test(const BoundExpr& call) {
    if (call.name == "and" || call.name == "or") {
      std::vector<Node> operands;
      for (const BoundExprPtr& arg : call.args) {
        ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), Condition(arg));
      }
      return call.name == "and" ? AllOf(std::move(operands)) : AnyOf(std::move(operands));
    }
    for (const auto& [name, map] : kMaps) {
      if (call.name != name) continue;
      ARROW_ASSIGN_OR_RAISE(Node operand, Condition(call.args[0]));
      return MapNode(map, std::move(operand));
    }
    if (call.name == "is_null" || call.name == "is_not_null") {
      ARROW_ASSIGN_OR_RAISE(Operand subject, OperandOf(call.args[0]));
      return TestRelation(std::move(subject), call.name == "is_null" ? kIsNotDistinct : kIsDistinct,
                          types::Literal());
    }
    const bool ieee = call.name.starts_with("ieee_");
    const std::string_view name = call.name.substr(ieee ? 5 : 0);
    for (const auto& [spelling, relation] : kRelations) {
      if (name == spelling) return Comparison(call.args[0], relation, call.args[1], ieee);
    }
    if (name == "in") return In(call.args[0], *call.args[1], ieee);
    return TextTest(call);
  }

  Attempt Comparison(const BoundExprPtr& a, Relation relation, const BoundExprPtr& b, bool ieee) {
    if (IsIntervalType(*a->type) && IsIntervalType(*b->type)) {
      ARROW_ASSIGN_OR_RAISE(const BoundExprPtr a_length, LengthOfInterval(a));
      ARROW_ASSIGN_OR_RAISE(const BoundExprPtr b_length, LengthOfInterval(b));
      return Comparison(a_length, relation, b_length, ieee);
    }
    const auto kind_of = [](const BoundExpr& value) {
      return value.is_constant() ? KindOfConstant(*value.type) : KindOfValue(value);
    };
    const ValueKind a_kind = kind_of(*a);
    const ValueKind b_kind = kind_of(*b);
    const bool floating = types::IsFloating(a_kind) || types::IsFloating(b_kind);
    if (a_kind != ValueKind::kNull && b_kind != ValueKind::kNull) {
      if (a_kind == ValueKind::kOther || b_kind == ValueKind::kOther) return std::nullopt;
      const bool both_vary = !a->is_constant() && !b->is_constant();
      if (both_vary && ieee && floating) return std::nullopt;
      if (both_vary && (a_kind == ValueKind::kBoolean) != (b_kind == ValueKind::kBoolean)) {
        return TestRelation(ColumnOf(a), relation, ColumnOf(b));
      }
    }
    ARROW_ASSIGN_OR_RAISE(Operand left, OperandOf(a));
    ARROW_ASSIGN_OR_RAISE(Operand right, OperandOf(b));
    if (!ieee) return TestRelation(std::move(left), relation, std::move(right));
    // Here a number is not rounded to be compared with a float.
    for (Operand* const side : {&left, &right}) {
      auto* const number = std::get_if<types::Literal>(side);
      if (!floating || number == nullptr || number->kind != ValueKind::kExact) continue;
      const std::optional<types::Literal> exact = AsExactDouble(*number);
      if (!exact) return std::nullopt;
      *number = *exact;
    }
    return TestIeeeRelation(std::move(left), relation, std::move(right));
  }

  Attempt In(BoundExprPtr subject, const BoundExpr& list, bool ieee) {
    if (KindOfValue(*subject) == ValueKind::kNull) return Node{Outcome::kNull};
    ArrayPtr items = list.is_constant() ? expr::ItemsOf(list) : nullptr;
    if (!items) return std::nullopt;
    const bool only_nulls = items->type->id() == arrow::Type::NA;
    if (IsIntervalType(*subject->type) && (only_nulls || IsIntervalType(*items->type))) {
      ARROW_ASSIGN_OR_RAISE(subject, LengthOfInterval(subject));
      ARROW_ASSIGN_OR_RAISE(items, only_nulls ? items : IntervalLengths(*items));
    }
    const ValueKind kind = KindOfConstant(*items->type);
    if (kind == ValueKind::kOther || KindOfValue(*subject) == ValueKind::kOther ||
        (ieee && types::IsFloating(kind) != types::IsFloating(KindOfValue(*subject)))) {
      return std::nullopt;
    }
    return TestIn(ColumnOf(subject), *items, ieee);
  }

  Attempt TextTest(const BoundExpr& call) {
    const bool is_like = call.name == "like";
    const bool open_start = call.name == "ends_with" || call.name == "contains";
    const bool open_end = call.name == "starts_with" || call.name == "contains";
    if (!is_like && !open_start && !open_end) return std::nullopt;
    std::optional<std::string> pattern = TextOfConstant(*call.args[1]);
    std::optional<std::string> escape = call.args.size() > 2 ? TextOfConstant(*call.args[2]) : "";
    if (!pattern || !escape || KindOfValue(*call.args[0]) != ValueKind::kString)
      return std::nullopt;
    if (!is_like) {
      std::string escaped = open_start ? "%" : "";
      for (const char c : *pattern) {
        if (c == '%' || c == '_' || c == '!') escaped += '!';
        escaped += c;
      }
      pattern = escaped + (open_end ? "%" : "");
      escape = "!";
    }
    ARROW_ASSIGN_OR_RAISE(expr::LikePattern like, expr::LikePattern::Make(*pattern, *escape));
    const BoundColumn subject = ColumnOf(call.args[0]);
    // No bounds are known of a computed text, so a test of its prefix would only compute it twice.
    if (subject.index >= std::ssize(columns_)) return Node{LikeTest{subject, std::move(like)}};
    return TestLike(subject, std::move(like));
  }

  Result<Node> Lower(Node node) {
    if (auto* mapping = std::get_if<Mapping>(&node.shape)) {
      ARROW_ASSIGN_OR_RAISE(Node operand, Lower(std::move(mapping->operand[0])));
      return MapNode(mapping->map, std::move(operand));
    }
    auto* junction = std::get_if<Junction>(&node.shape);
    if (junction == nullptr) return LowerLeaf(std::move(node));
    std::vector<Node>& operands = junction->operands;
    for (Node& operand : operands) {
      ARROW_ASSIGN_OR_RAISE(operand, Lower(std::move(operand)));
    }
    if (junction->table == kLogicalAnd) return AllOf(std::move(operands));
    if (junction->table == kLogicalOr) return AnyOf(std::move(operands));
    return JoinNodes(junction->table, std::move(operands[0]), std::move(operands[1]));
  }

  Result<Node> LowerLeaf(Node leaf) {
    const auto stored = static_cast<int>(columns_.size());
    bool is_computed = false;
    VisitColumns(leaf, [&](BoundColumn& column) { is_computed |= column.index >= stored; });
    if (!is_computed) return leaf;

    ExprTest test;
    std::vector<int> read;
    VisitColumns(leaf, [&](BoundColumn& column) {
      const int index = std::exchange(column.index, static_cast<int>(test.operands.size()));
      const BoundExprPtr& operand =
          test.operands.emplace_back(index < stored ? expr::MakeColumn(index, columns_[index].type)
                                                    : computed_[index - stored]);
      expr::CollectColumns(*operand, read);
      test.can_fail |= operand->can_fail;
    });
    for (const int index : read) {
      const TypePtr type = expr::MakeColumn(index, columns_[index].type)->type;
      test.inputs.push_back({{index, types::ValueTypeOf(*type)}, index, type});
    }
    if (const auto* on_result = std::get_if<ValueTest>(&leaf.shape);
        on_result && read.size() == 1) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Preimage> preimage,
                            FindPreimage(*test.operands[0], test.inputs[0], *on_result));
      if (preimage && !preimage->certain) return Node{std::move(preimage->test)};
      if (preimage) {
        test.preimage.push_back({std::move(preimage->test)});
        test.preimage.push_back({*std::move(preimage->certain)});
      }
    }
    auto complete = std::make_shared<Node>(std::move(leaf));
    Complete(*complete);
    test.on_operands = std::move(complete);
    return Node{std::move(test)};
  }

  std::span<const expr::ColumnPath> columns_;
  expr::BoundExprs computed_;  // The one at i stands as the column columns_.size() + i.
};

}  // namespace

Result<Node> Compile(const BoundExprPtr& condition, std::span<const expr::ColumnPath> columns) {
  return Compiler(columns).Run(condition);
}

}  // namespace skipstone::filter
