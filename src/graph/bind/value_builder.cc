#include "graph/bind/value_builder.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "expr/evaluator.h"
#include "graph/bind/untyped.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {
namespace {

Result<Values> AllOf(Operands operands) {
  Values values;
  values.reserve(operands.size());
  for (const Result<Value>& operand : operands) {
    ARROW_RETURN_NOT_OK(operand.status());
    values.push_back(*operand);
  }
  return values;
}

expr::BoundExprs ExpressionsOf(const Values& values) {
  expr::BoundExprs expressions;
  expressions.reserve(values.size());
  for (const Value& value : values) expressions.push_back(value.expr);
  return expressions;
}

// A scan tests rows that the query may never reach, so it is given only what cannot fail.
std::optional<Expr> FilterOfCall(std::string_view function, const Values& args) {
  constexpr std::array<std::string_view, 8> kTests = {
      "and", "or", "not", "is_null", "is_not_null", "starts_with", "ends_with", "contains"};
  const auto is_known = [](const Value& arg) { return arg.filter || arg.is_constant(); };
  if ((!function.starts_with("ieee_") && std::ranges::count(kTests, function) == 0) ||
      !std::ranges::all_of(args, is_known)) {
    return std::nullopt;
  }
  std::vector<Expr> operands;
  operands.reserve(args.size());
  for (const Value& arg : args) {
    operands.push_back(arg.filter ? *arg.filter : Expr::Literal(arrow::MakeArray(arg.expr->value)));
  }
  return Expr::Call(std::string(function), std::move(operands));
}

}  // namespace

Value ValueBuilder::Constant(ArrayPtr one_value) {
  CypherType type = CypherType::Of(one_value->type);
  return {expr::MakeConstant(std::move(one_value)), std::move(type)};
}

Value ValueBuilder::Integer(int64_t number) {
  return Constant(ArrayOf(arrow::int64(), std::vector{number}));
}

Value ValueBuilder::Float(double number) {
  return Constant(ArrayOf(arrow::float64(), std::vector{number}));
}

Value ValueBuilder::Boolean(bool truth) { return Constant(Expr::Boolean(truth).value()->data()); }

Value ValueBuilder::Text(std::string_view text) {
  return Constant(Expr::Text(text).value()->data());
}

Result<Value> ValueBuilder::Null(const CypherType& type) {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr null, types::MakeNulls(type.arrow, 1));
  return Value{expr::MakeConstant(std::move(null)), type};
}

Status ValueBuilder::Expect(const Value& value, bool (CypherType::*test)() const,
                            std::string_view what) {
  if (value.type.is_null() || (value.type.*test)()) return Status::OK();
  return Refuse("expected ", what, ", but this is ", value.type.Name());
}

int ValueBuilder::AddStored(CypherType type, std::string name) {
  const auto number = static_cast<int>(query_.variables.size());
  query_.variables.push_back({.name = std::move(name), .type = std::move(type), .needs = {number}});
  return number;
}

Value ValueBuilder::AddDerived(Variable variable) {
  const auto inherit = [&](const Value& operand) {
    variable.is_random = variable.is_random || query_.IsRandom(operand);
    variable.can_fail = variable.can_fail || operand.expr->can_fail;
  };
  // Rows of its own can outgrow the budget.
  variable.can_fail = variable.item >= 0 || variable.kind == Variable::Kind::kSubquery;
  for (const Value& operand : variable.operands) {
    inherit(operand);
    if (variable.kind != Variable::Kind::kSubquery) AddAll(query_.Needs(operand), variable.needs);
  }
  VisitValues(variable.branch.actions, inherit);
  AddAll(variable.branch.needs, variable.needs);
  std::erase_if(variable.needs, [&](int i) { return i == variable.item || i == variable.total; });
  query_.variables.push_back(std::move(variable));
  return Read(static_cast<int>(query_.variables.size()) - 1);
}

Value ValueBuilder::Read(int variable) const {
  const CypherType& type = query_.variables[variable].type;
  expr::BoundExprPtr column = expr::MakeColumn(variable, type.arrow);
  if (!query_.variables[variable].can_fail) return {std::move(column), type};
  const auto fallible = std::make_shared<expr::BoundExpr>(*column);
  fallible->can_fail = true;
  return {fallible, type};
}

Value ValueBuilder::Once(const Value& value) {
  if (!value.expr->is_call()) return value;
  return AddDerived({.kind = Variable::Kind::kComputed, .type = value.type, .operands = {value}});
}

Result<Value> ValueBuilder::Call(std::string_view function, const Values& args,
                                 const CypherType* type) {
  ARROW_ASSIGN_OR_RAISE(expr::BoundExprPtr call, expr::MakeCall(function, ExpressionsOf(args)));
  Value value{call, type != nullptr ? *type : CypherType::Of(call->type)};
  if (!value.is_constant()) value.filter = FilterOfCall(function, args);
  return value;
}

Result<Value> ValueBuilder::Call(std::string_view function, Operands args) {
  ARROW_ASSIGN_OR_RAISE(const Values values, AllOf(args));
  return Call(function, values);
}

Result<Value> ValueBuilder::Apply(std::string_view name, ValueKernel kernel, CypherType type,
                                  Operands args) {
  ARROW_ASSIGN_OR_RAISE(const Values values, AllOf(args));
  return Apply(name, kernel, std::move(type), values);
}

Result<Value> ValueBuilder::Apply(std::string_view name, ValueKernel kernel, CypherType type,
                                  const Values& args) {
  const auto lazy = [kernel, &operation = operation_](
                        const expr::BoundExpr& call,
                        const expr::Batch& batch) -> Result<expr::Vector> {
    if (batch.rows == 0) return types::MakeNulls(call.type, 0).Map(expr::Vector::Flat);
    std::vector<expr::Vector> vectors;
    vectors.reserve(call.args.size());
    for (const expr::BoundExprPtr& arg : call.args) {
      ARROW_ASSIGN_OR_RAISE(vectors.emplace_back(), expr::Evaluate(*arg, batch));
    }
    return kernel({vectors, batch.rows, call.type, operation});
  };
  ARROW_ASSIGN_OR_RAISE(
      expr::BoundExprPtr call,
      expr::MakeCall(name, ExpressionsOf(args),
                     {.type = type.arrow, .lazy = lazy, .strict = false, .can_fail = true}));
  return Value{std::move(call), std::move(type)};
}

Result<Value> ValueBuilder::Convert(const Value& value, const CypherType& type) {
  if (value.type.arrow->Equals(*type.arrow)) return Value{value.expr, type, value.filter};
  if (value.type.is_null()) return Null(type);
  if (type.is_list()) {
    return Each(value, [&](const Value& item) { return Convert(item, type.item()); });
  }
  if (!type.is_map()) {
    ARROW_ASSIGN_OR_RAISE(expr::BoundExprPtr cast, expr::MakeCast(value.expr, type.arrow));
    return Value{std::move(cast), type};
  }
  const Value map = Once(value);
  Values fields;
  for (size_t i = 0; i < type.children.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const Value field, Property(map, type.key(i)));
    ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), Convert(field, type.children[i]));
  }
  return UnlessNull(map, Apply("map", MakeMaps, type, fields));
}

Result<Value> ValueBuilder::Convert(const Result<Value>& value, const TypePtr& type) {
  return value.ok() ? Convert(*value, CypherType::Of(type)) : value;
}

Result<Value> ValueBuilder::AsBoolean(const Value& value) {
  ARROW_RETURN_NOT_OK(Expect(value, &CypherType::is_boolean, "a boolean"));
  return value.type.is_null() ? Convert(value, arrow::boolean()) : value;
}

Result<Value> ValueBuilder::AsInteger(const Value& given) {
  ARROW_ASSIGN_OR_RAISE(const Value value, TypedLike(given, CypherType::Of(arrow::int64())));
  ARROW_RETURN_NOT_OK(Expect(value, &CypherType::is_integer, "an integer"));
  return Convert(value, arrow::int64());
}

Result<Value> ValueBuilder::AsFloat(const Value& value) {
  ARROW_RETURN_NOT_OK(Expect(value, &CypherType::is_number, "a number"));
  return Convert(value, arrow::float64());
}

Result<CypherType> ValueBuilder::Unify(Values& values, bool round) {
  CypherType common = CypherType::Of(arrow::null());
  for (const Value& value : values) {
    ARROW_ASSIGN_OR_RAISE(common, CommonType(common, value.type, round));
  }
  for (Value& value : values) {
    ARROW_ASSIGN_OR_RAISE(value, Convert(value, common));
  }
  return common;
}

Result<Value> ValueBuilder::Case(Values args) {
  Values results;
  for (size_t i = 0; i + 1 < args.size(); i += 2) {
    ARROW_ASSIGN_OR_RAISE(args[i], AsBoolean(args[i]));
    results.push_back(args[i + 1]);
  }
  results.push_back(args.back());
  ARROW_ASSIGN_OR_RAISE(const CypherType type, Unify(results, true));
  if (type.is_null()) return Null();
  for (size_t i = 0; i < results.size(); ++i)
    args[std::min((2 * i) + 1, args.size() - 1)] = results[i];
  return Call("case", args, &type);
}

Result<Value> ValueBuilder::If(const Result<Value>& condition, const Result<Value>& then,
                               const Result<Value>& otherwise) {
  ARROW_ASSIGN_OR_RAISE(Values args, AllOf({condition, then, otherwise}));
  return Case(std::move(args));
}

Result<Value> ValueBuilder::UnlessNull(const Value& guard, const Result<Value>& value) {
  if (!value.ok() || (guard.variable() >= 0 && query_.variables[guard.variable()].is_never_null)) {
    return value;
  }
  ARROW_ASSIGN_OR_RAISE(const Value present, Call("is_not_null", Operands{guard}));
  return Call("case", {present, *value}, &value->type);
}

}  // namespace skipstone::graph
