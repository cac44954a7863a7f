#include "expr/arrow/translate.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/expression.h>
#include <arrow/scalar.h>

#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/arrow/program.h"
#include "types/cell_reader.h"
#include "types/keys.h"

namespace skipstone::expr {
namespace {

namespace compute = arrow::compute;
using compute::Expression;
using Call = Expression::Call;

Status CheckArrowDepth(const Expression& expression, int depth) {
  if (depth > kMaxArrowDepth) {
    return Status::Invalid("it nests more than ", kMaxArrowDepth,
                           " deep; test a list of values with isin");
  }
  if (const Expression::Call* call = expression.call()) {
    for (const Expression& argument : call->arguments) {
      ARROW_RETURN_NOT_OK(CheckArrowDepth(argument, depth + 1));
    }
  } else if (expression.literal() == nullptr && expression.field_ref() == nullptr) {
    return Status::Invalid("it is empty");
  }
  return {};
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

// Arrow casts the set to the column's type, and then looks floats up by their bits.
bool MatchesByValue(const arrow::DataType& column, const arrow::ArrayData& set) {
  const types::ValueType type = types::ValueTypeOf(column);
  const types::ValueType items = types::ValueTypeOf(*set.type);
  if (type.kind == types::ValueKind::kOther) return false;
  if (items.kind != type.kind) return items.kind == types::ValueKind::kNull;
  if (type.domain == types::Domain::kBytes || arrow::is_integer(set.type->id())) return true;
  if (!types::StorageOf(*set.type).Equals(types::StorageOf(column))) {
    return type.domain == types::Domain::kInteger && type.kind != types::ValueKind::kDate;
  }
  const types::CellReader reader(set);
  for (int64_t row = 0; types::IsFloating(type.kind) && row < set.length; ++row) {
    if (!reader.IsNull(row) && (reader.Key(row) == 0 || reader.Key(row) == types::kNaNKey))
      return false;
  }
  return true;
}

Status NoTranslation() { return Status::NotImplemented("no translation"); }

Result<Expr> FromScalar(const arrow::Scalar& scalar) {
  return arrow::MakeArrayFromScalar(scalar, 1).Map(Expr::Literal);
}

// Translates a test on columns and literals. Each step gives an error for what it does not know.
class LeafTranslator {
 public:
  LeafTranslator(const ArrowProgram& program, const arrow::Schema& schema)
      : program_(program), schema_(schema) {}

  Result<Expr> Translate() const {
    const Call* call = program_.bound.call();
    if (call == nullptr) return OperandOf(program_.bound);
    if (call->arguments.empty()) return NoTranslation();
    const std::string& name = call->function_name;
    if (name == "equal" || name == "not_equal" || name == "less" || name == "less_equal" ||
        name == "greater" || name == "greater_equal") {
      for (const Expression& side : call->arguments) {
        if (types::ValueTypeOf(*side.type()).kind == types::ValueKind::kOther)
          return NoTranslation();
      }
      ARROW_ASSIGN_OR_RAISE(Expr left, OperandOf(call->arguments[0]));
      ARROW_ASSIGN_OR_RAISE(Expr right, OperandOf(call->arguments[1]));
      return Expr::Call("ieee_" + name, {std::move(left), std::move(right)});
    }
    const ColumnPath* const input = InputOf(call->arguments[0]);
    if (input == nullptr) return NoTranslation();
    return ColumnTest(*call, *input);
  }

 private:
  // The column that `expression` is, under any casts that keep its values.
  const ColumnPath* InputOf(const Expression& expression) const {
    if (const auto* parameter = expression.parameter()) {
      return &program_.inputs[parameter->indices[0]];
    }
    const Call* call = expression.call();
    if (call == nullptr || call->function_name != "cast" || !KeepsValues(*call)) return nullptr;
    return InputOf(call->arguments[0]);
  }

  // A column that shares its name with another can only be reached by its position.
  Result<Expr> ByName(const ColumnPath& input) const {
    std::vector<std::string> names;
    ColumnPath named;
    for (const int index : input.indices) {
      const arrow::FieldVector& fields = named.type ? named.type->fields() : schema_.fields();
      ARROW_RETURN_NOT_OK(DescendByName(schema_, names.emplace_back(fields[index]->name()), named));
    }
    return Expr::Column(std::move(names));
  }

  Result<Expr> OperandOf(const Expression& expression) const {
    if (const ColumnPath* const input = InputOf(expression)) return ByName(*input);
    const arrow::Datum* const datum = expression.literal();
    if (datum == nullptr || !datum->is_scalar()) return NoTranslation();
    ARROW_ASSIGN_OR_RAISE(Expr literal, FromScalar(*datum->scalar()));
    // Arrow's literals are already of the type in which they are compared, so none is rounded.
    if (types::ValueTypeOf(*datum->type()).kind != types::ValueKind::kFloat) return literal;
    return Expr::Cast(std::move(literal), arrow::float64());
  }

  Result<Expr> ColumnTest(const Call& call, const ColumnPath& input) const {
    const std::string& name = call.function_name;
    const types::ValueType type = types::ValueTypeOf(*input.type);
    ARROW_ASSIGN_OR_RAISE(const Expr column, ByName(input));
    if (name == "is_valid") return Expr::Call("is_not_null", {column});
    if (name == "is_null") {
      const auto* options = static_cast<const compute::NullOptions*>(call.options.get());
      Expr is_null = Expr::Call("is_null", {column});
      if (options == nullptr || !options->nan_is_null || !types::IsFloating(type.kind)) {
        return is_null;
      }
      ARROW_ASSIGN_OR_RAISE(Expr is_nan, IsNaN(column));
      return Expr::Call("or", {std::move(is_null), std::move(is_nan)});
    }
    if (name == "is_nan" && types::IsFloating(type.kind)) return IsNaN(column);
    if (!call.options) return NoTranslation();
    if (name == "starts_with" && type.domain == types::Domain::kBytes) {
      const auto& options = static_cast<const compute::MatchSubstringOptions&>(*call.options);
      if (!options.ignore_case) return StartsWith(column, options.pattern);
    }
    if (name != "is_in") return NoTranslation();
    return IsIn(column, *input.type, static_cast<const compute::SetLookupOptions&>(*call.options));
  }

  static Result<Expr> IsNaN(const Expr& column) {
    ARROW_ASSIGN_OR_RAISE(
        Expr nan, FromScalar(arrow::DoubleScalar(std::numeric_limits<double>::quiet_NaN())));
    return Expr::Call("equal", {column, std::move(nan)});
  }

  // As a range of bytes, since the column need not be text.
  static Result<Expr> StartsWith(const Expr& column, const std::string& prefix) {
    ARROW_ASSIGN_OR_RAISE(Expr first, FromScalar(arrow::BinaryScalar(prefix)));
    Expr above = Expr::Call("greater_equal", {column, std::move(first)});
    const std::string past = types::PastPrefix(prefix);
    if (past.empty()) return above;
    ARROW_ASSIGN_OR_RAISE(Expr end, FromScalar(arrow::BinaryScalar(past)));
    return Expr::Call("and", {std::move(above), Expr::Call("less", {column, std::move(end)})});
  }

  static Result<Expr> IsIn(const Expr& column, const arrow::DataType& type,
                           const compute::SetLookupOptions& options) {
    using Options = compute::SetLookupOptions;
    std::vector<Expr> args = {column};
    bool has_null = false;
    for (const auto& chunk : options.value_set.chunks()) {
      if (!MatchesByValue(type, *chunk->data())) return NoTranslation();
      args.push_back(Expr::List(chunk));
      has_null = has_null || chunk->ComputeLogicalNullCount() > 0;
    }
    const auto nulls = options.GetNullMatchingBehavior();
    Expr found = Expr::Call(nulls == Options::INCONCLUSIVE ? "in" : "in_list", std::move(args));
    if (nulls == Options::INCONCLUSIVE || nulls == Options::EMIT_NULL) return found;
    if (nulls == Options::SKIP || !has_null) return Expr::Call("is_true", {std::move(found)});
    return Expr::Call("or", {std::move(found), Expr::Call("is_null", {column})});
  }

  const ArrowProgram& program_;
  const arrow::Schema& schema_;
};

bool IsBinaryCall(const Expression& expression, std::string_view function) {
  const Call* call = expression.call();
  return call != nullptr && call->function_name == function && call->arguments.size() == 2;
}

void FlattenChain(const Expression& expression, std::string_view function,
                  std::vector<Expression>& operands) {
  if (!IsBinaryCall(expression, function)) return operands.push_back(expression);
  for (const Expression& argument : expression.call()->arguments) {
    FlattenChain(argument, function, operands);
  }
}

Result<Expr> TranslateLeaf(const Expression& leaf, const arrow::Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(const ArrowProgram program, ArrowProgram::Make(leaf, schema));
  const arrow::DataType& result = *program.bound.type();
  if (result.id() == arrow::Type::NA) return Expr::Null();
  if (result.id() != arrow::Type::BOOL) {
    return InArrowExpression(Status::Invalid("it gives ", result.ToString(), ", not a boolean"));
  }
  Result<Expr> translation = LeafTranslator(program, schema).Translate();
  return translation.ok() ? translation : Expr::Opaque(leaf);
}

Result<Expr> TranslateCondition(const Expression& expression, const arrow::Schema& schema) {
  const Call* call = expression.call();
  const std::string_view name = call != nullptr ? call->function_name : std::string_view();
  std::vector<Expression> operands;
  if (IsBinaryCall(expression, "and_kleene") || IsBinaryCall(expression, "or_kleene")) {
    FlattenChain(expression, name, operands);
  } else if (IsBinaryCall(expression, "and") || IsBinaryCall(expression, "or") ||
             IsBinaryCall(expression, "xor") || (name == "invert" && call->arguments.size() == 1)) {
    operands = call->arguments;
  } else {
    return TranslateLeaf(expression, schema);
  }
  std::vector<Expr> args;
  for (const Expression& operand : operands) {
    ARROW_ASSIGN_OR_RAISE(Expr arg, TranslateCondition(operand, schema));
    args.push_back(std::move(arg));
  }
  if (name == "invert") return Expr::Call("not", std::move(args));
  if (name == "xor") return Expr::Call("not_equal", std::move(args));
  if (name.ends_with("_kleene")) return Expr::Call(name[0] == 'a' ? "and" : "or", std::move(args));
  // Arrow's plain `and` and `or` are null if either side is, as are `a > NOT b` and `a >= NOT b`.
  return Expr::Call(name == "and" ? "greater" : "greater_equal",
                    {args[0], Expr::Call("not", {args[1]})});
}

}  // namespace

Result<Expr> TranslateArrow(const Expression& expression, const arrow::Schema& schema) {
  if (const Status depth = CheckArrowDepth(expression, 0); !depth.ok()) {
    return InArrowExpression(depth);
  }
  return TranslateCondition(expression, schema);
}

}  // namespace skipstone::expr
