#include "filter/arrow_translation.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/expression.h>

#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "types/cell_reader.h"

namespace skipstone::filter {
namespace {

namespace compute = arrow::compute;
using compute::Expression;
using Call = Expression::Call;

// Arrow's plain `and`, `or` and `xor` are null if either side is.
constexpr TruthTable NullIfEither(const TruthTable& table) {
  return TableOf([&](Outcome a, Outcome b) {
    return a == Outcome::kNull || b == Outcome::kNull ? Outcome::kNull : table[a][b];
  });
}

constexpr auto kConnectives = std::to_array<std::pair<std::string_view, TruthTable>>({
    {"and_kleene", kLogicalAnd},
    {"or_kleene", kLogicalOr},
    {"and", NullIfEither(kLogicalAnd)},
    {"or", NullIfEither(kLogicalOr)},
    {"xor", NullIfEither(TableOf([](Outcome a, Outcome b) { return OutcomeOf(a != b); }))},
});

constexpr auto kRelations = std::to_array<std::pair<std::string_view, Relation>>({
    {"equal", kIsEqual},
    {"not_equal", kIsNotEqual},
    {"less", kIsLess},
    {"less_equal", kIsAtMost},
    {"greater", kIsGreater},
    {"greater_equal", kIsAtLeast},
});

types::Literal NotANumber() {
  return {.kind = types::ValueKind::kDouble, .floating = std::numeric_limits<double>::quiet_NaN()};
}

// Whether the cast either fails or gives every value unchanged.
bool KeepsValues(const Call& cast) {
  const auto* options = static_cast<const compute::CastOptions*>(cast.options.get());
  if (options == nullptr || !options->is_safe()) return false;
  const arrow::DataType& source = *cast.arguments[0].type();
  const arrow::DataType& target = *cast.type;
  const types::ValueType from = types::ValueTypeOf(source);
  const types::ValueType to = types::ValueTypeOf(target);
  if (from.kind == types::ValueKind::kOther || target.id() == arrow::Type::HALF_FLOAT) return false;
  if (types::IsFloating(to.kind)) {
    return arrow::is_integer(source.id()) ||
           (types::IsFloating(from.kind) && source.byte_width() <= target.byte_width());
  }
  if (from.domain == types::Domain::kInteger && to.domain == types::Domain::kInteger) {
    const bool same_kind = from.kind == to.kind || (from.kind == types::ValueKind::kDate &&
                                                    to.kind == types::ValueKind::kTimestamp);
    return same_kind && types::UnitRatio(from, to).has_value();
  }
  return from.kind == to.kind && from.domain == types::Domain::kBytes;
}

// Each step returns an error for what it does not understand.
class Translator {
 public:
  explicit Translator(std::span<const ColumnOperand> inputs) : inputs_(inputs) {}

  Node Translate(const Expression& expression) const {
    const Call* call = expression.call();
    if (call != nullptr && call->function_name == "invert") {
      return MapNode(kLogicalNot, Translate(call->arguments[0]));
    }
    for (const auto& [name, table] : kConnectives) {
      if (call == nullptr || call->function_name != name) continue;
      return JoinNodes(table, Translate(call->arguments[0]), Translate(call->arguments[1]));
    }
    return Leaf(expression).ValueOr(Node{Untranslated{}});
  }

 private:
  static Status Unknown() { return Status::NotImplemented("no translation"); }

  Result<Node> Leaf(const Expression& expression) const {
    const Call* call = expression.call();
    if (call == nullptr) {
      ARROW_ASSIGN_OR_RAISE(Operand operand, OperandOf(expression));
      return BindCondition(std::move(operand));
    }
    if (call->arguments.empty()) return Unknown();
    ARROW_ASSIGN_OR_RAISE(Operand subject, OperandOf(call->arguments[0]));
    for (const auto& [name, relation] : kRelations) {
      if (call->function_name != name) continue;
      ARROW_ASSIGN_OR_RAISE(Operand other, OperandOf(call->arguments[1]));
      return Comparison(std::move(subject), relation, std::move(other));
    }
    const auto* column = std::get_if<ColumnOperand>(&subject);
    if (column == nullptr) return Unknown();
    return ColumnTest(*call, *column);
  }

  Result<Operand> OperandOf(const Expression& expression) const {
    if (const auto* parameter = expression.parameter()) {
      const ColumnOperand& input = inputs_[parameter->indices[0]];
      if (input.column.type.kind == types::ValueKind::kNull) return types::Literal();
      return input;
    }
    if (const Call* call = expression.call()) {
      if (call->function_name != "cast" || !KeepsValues(*call)) return Unknown();
      return OperandOf(call->arguments[0]);
    }
    const arrow::Datum& datum = *expression.literal();
    const types::ValueType type = types::ValueTypeOf(*datum.type());
    if (!datum.is_scalar() || type.kind == types::ValueKind::kOther) return Unknown();
    ARROW_ASSIGN_OR_RAISE(const auto array, arrow::MakeArrayFromScalar(*datum.scalar(), 1));
    types::Literal literal = types::Literal::FromCell(types::CellReader(*array->data()), type, 0);
    // Arrow's literals are already of the type in which they are compared.
    if (literal.kind == types::ValueKind::kString) literal.kind = types::ValueKind::kBlob;
    if (literal.kind == types::ValueKind::kFloat) literal.kind = types::ValueKind::kDouble;
    return literal;
  }

  // In Arrow a NaN is neither below, equal to nor above anything.
  static Result<Node> Comparison(Operand left, Relation relation, Operand right) {
    if (std::holds_alternative<types::Literal>(left)) {
      left.swap(right);
      std::swap(relation.less, relation.greater);
    }
    const auto* column = std::get_if<ColumnOperand>(&left);
    if (column == nullptr) return Unknown();
    const bool floating = types::IsFloating(column->column.type.kind);
    const bool unequal = relation.less && relation.greater;
    if (const auto* other = std::get_if<ColumnOperand>(&right)) {
      if (floating || types::IsFloating(other->column.type.kind)) return Unknown();
    } else if (std::isnan(std::get<types::Literal>(right).floating)) {
      return BindComparison(left, {unequal, unequal, unequal}, std::move(right));
    } else if (std::get<types::Literal>(right).kind == types::ValueKind::kNull) {
      return Node{Outcome::kNull};
    }
    ARROW_ASSIGN_OR_RAISE(Node node, BindComparison(left, relation, std::move(right)));
    if (!floating || unequal || !relation.greater) return node;
    ARROW_ASSIGN_OR_RAISE(Node ordinary, BindComparison(left, kIsLess, NotANumber()));
    return JoinNodes(kLogicalAnd, std::move(node), std::move(ordinary));
  }

  static Result<Node> ColumnTest(const Call& call, const ColumnOperand& input) {
    const std::string& name = call.function_name;
    const types::ValueType& type = input.column.type;
    if (name == "is_null" || name == "is_valid") {
      ARROW_ASSIGN_OR_RAISE(Node null, BindComparison(input, kIsNotDistinct, types::Literal()));
      if (name == "is_valid") return MapNode(kLogicalNot, std::move(null));
      const auto* options = static_cast<const compute::NullOptions*>(call.options.get());
      if (options == nullptr || !options->nan_is_null || !types::IsFloating(type.kind)) return null;
      ARROW_ASSIGN_OR_RAISE(Node nan, BindComparison(input, kIsEqual, NotANumber()));
      return JoinNodes(kLogicalOr, std::move(null), std::move(nan));
    }
    if (name == "is_nan" && types::IsFloating(type.kind)) {
      return BindComparison(input, kIsEqual, NotANumber());
    }
    if (!call.options) return Unknown();
    if (name == "starts_with" && type.domain == types::Domain::kBytes) {
      const auto& options = static_cast<const compute::MatchSubstringOptions&>(*call.options);
      if (!options.ignore_case) return BindPrefix(input.column, options.pattern);
    }
    if (name != "is_in") return Unknown();
    return IsIn(input, static_cast<const compute::SetLookupOptions&>(*call.options));
  }

  // Arrow casts the set to the column's type, and then looks floats up by their bits.
  static bool MatchesByValue(const ColumnOperand& input, const arrow::ArrayData& set) {
    const types::ValueType& type = input.column.type;
    const types::ValueType items = types::ValueTypeOf(*set.type);
    if (items.kind != type.kind) return items.kind == types::ValueKind::kNull;
    if (type.domain == types::Domain::kBytes || arrow::is_integer(set.type->id())) return true;
    if (!types::StorageOf(*set.type).Equals(types::StorageOf(*input.path->type))) {
      return type.domain == types::Domain::kInteger && type.kind != types::ValueKind::kDate;
    }
    const types::CellReader reader(set);
    for (int64_t row = 0; types::IsFloating(type.kind) && row < set.length; ++row) {
      if (!reader.IsNull(row) && (reader.Key(row) == 0 || reader.Key(row) == types::kNaNKey))
        return false;
    }
    return true;
  }

  static Result<Node> IsIn(const ColumnOperand& input, const compute::SetLookupOptions& options) {
    using Options = compute::SetLookupOptions;
    const auto nulls = options.GetNullMatchingBehavior();
    ARROW_ASSIGN_OR_RAISE(InList list, InList::Make(input, nulls == Options::INCONCLUSIVE));
    bool has_null = false;
    for (const auto& chunk : options.value_set.chunks()) {
      if (!MatchesByValue(input, *chunk->data())) return Unknown();
      ARROW_RETURN_NOT_OK(list.AddAll(*chunk->data()));
      has_null = has_null || chunk->ComputeLogicalNullCount() > 0;
    }
    ARROW_ASSIGN_OR_RAISE(Node node, std::move(list).Finish());
    std::get<ValueTest>(node.shape).on_null = nulls == Options::MATCH || nulls == Options::SKIP
                                                  ? OutcomeOf(nulls == Options::MATCH && has_null)
                                                  : Outcome::kNull;
    return node;
  }

  std::span<const ColumnOperand> inputs_;
};

}  // namespace

Node TranslateArrowExpression(const Expression& bound, std::span<const ColumnOperand> inputs) {
  return Translator(inputs).Translate(bound);
}

}  // namespace skipstone::filter
