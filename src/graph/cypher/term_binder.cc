#include "graph/cypher/term_binder.h"

#include <arrow/array/array_base.h>
#include <arrow/table.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "graph/cypher/cypher_tokens.h"
#include "graph/run/evaluator.h"
#include "graph/run/operators.h"
#include "types/time_text.h"

namespace skipstone::graph {
namespace {

using Expression = CypherExpression;
using Kind = Expression::Kind;

Expression ConstantOf(const Values& one, CypherType type, size_t position) {
  const auto held = std::make_shared<HeldValues>();
  held->Append(one, 0);
  return {.type = std::move(type), .position = position, .constant = held};
}

Expression WordOf(int64_t word, const TypePtr& type, size_t position) {
  Values one(1, false);
  one.words[0] = word;
  one.nulls[0] = type->id() == arrow::Type::NA;
  return ConstantOf(one, CypherType::Of(type), position);
}

// The text points into the array.
Result<Values> ValuesOf(const Param& param, const std::string& name, const CypherType& type) {
  const auto schema = arrow::schema({arrow::field("$" + name, param.values->type())});
  ARROW_ASSIGN_OR_RAISE(const auto store,
                        scan::RowStore::Of(*arrow::Table::Make(schema, {param.values})));
  return ReadValues(*store, 0, Sequence<scan::Slot>(0, param.values->length()), type);
}

// The type that holds the values of both. REQUIRES: AreOrdered(a, b)
CypherType CommonType(const CypherType& a, const CypherType& b) {
  if (a.is_floating() || b.is_floating()) return (a.is_floating() ? a : b).Widest();
  if (a.is_text()) return a.kind() == b.kind() ? a.Widest() : CypherType::Of(arrow::binary());
  return (types::UnitRatio(b.value, a.value) ? a : b).Widest();
}

}  // namespace

Status TermBinder::Fail(size_t position, std::string_view message) const {
  return ErrorInCypher(text_, position, message);
}

Expression TermBinder::Element(int variable, size_t position) const {
  return {.kind = Kind::kElement,
          .type = CypherType::Element(variables_[variable].table),
          .position = position,
          .variable = variable};
}

Result<Expression> TermBinder::Bind(const Term& term) {
  switch (term.kind) {
    case Term::Kind::kNull:
      return WordOf(0, arrow::null(), term.position);
    case Term::Kind::kBoolean:
      return WordOf(term.text == "true" ? 1 : 0, arrow::boolean(), term.position);
    case Term::Kind::kNumber:
      return Number(term);
    case Term::Kind::kString: {
      Values one(1, true);
      one.texts[0] = term.text;
      return ConstantOf(one, CypherType::Of(arrow::utf8()), term.position);
    }
    case Term::Kind::kParameter:
      return Parameter(term);
    case Term::Kind::kVariable:
      return Variable(term);
    case Term::Kind::kList:
      return Fail(term.position, "a list is not supported anywhere but after IN");
    default:
      break;
  }
  if (term.kind == Term::Kind::kOperator && term.op == Operator::kIn) return Membership(term);
  Expression expression{.kind = Kind::kOperator, .position = term.position, .op = term.op};
  for (const Term& operand : term.operands) {
    ARROW_ASSIGN_OR_RAISE(expression.operands.emplace_back(), Bind(operand));
  }
  if (term.kind == Term::Kind::kProperty) return Property(expression.operands[0], term);
  if (term.kind == Term::Kind::kCall) return Call(term, std::move(expression));
  return Apply(std::move(expression));
}

Result<Expression> TermBinder::BindCondition(const Term& term) {
  ARROW_ASSIGN_OR_RAISE(Expression condition, Bind(term));
  ARROW_RETURN_NOT_OK(CheckBoolean(condition));
  ARROW_RETURN_NOT_OK(CheckNoAggregate(condition));
  return condition;
}

Result<Expression> TermBinder::BindInline(int variable, const Term& property) {
  Expression equality{
      .kind = Kind::kOperator, .position = property.position, .op = Operator::kEqual};
  ARROW_ASSIGN_OR_RAISE(equality.operands.emplace_back(),
                        Property(Element(variable, property.position), property));
  ARROW_ASSIGN_OR_RAISE(equality.operands.emplace_back(), Bind(property.operands[0]));
  ARROW_RETURN_NOT_OK(CheckNoAggregate(equality));
  if (variables_[variable].is_path && !equality.operands[1].is_constant()) {
    return Fail(property.position,
                "a value that is not constant is not supported on a variable-length relationship");
  }
  return Apply(std::move(equality));
}

Result<Expression> TermBinder::Number(const Term& term) const {
  const std::string_view text = term.text;
  const auto read = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (end != text.end()) return Fail(term.position, "this is not a decimal number");
    return error == std::errc() ? Status::OK() : Fail(term.position, "this number is out of range");
  };
  if (text.find_first_of(".eE") == std::string_view::npos) {
    int64_t integer = 0;
    ARROW_RETURN_NOT_OK(read(integer));
    return WordOf(integer, arrow::int64(), term.position);
  }
  double floating = 0;
  ARROW_RETURN_NOT_OK(read(floating));
  return WordOf(types::FloatKey(floating), arrow::float64(), term.position);
}

Result<const Param*> TermBinder::FindParameter(const Term& term) const {
  const auto found = options_.params.find(term.text);
  const std::string name = "parameter $" + PrintableLine(term.text);
  if (found == options_.params.end()) return Fail(term.position, name + " has no value");
  const Param& param = found->second;
  if (!param.values || (!param.is_list && param.values->length() != 1)) {
    return Fail(term.position, name + " must be one value, or be marked as a list");
  }
  const CypherType type = CypherType::Of(param.values->type());
  if (type.is_opaque()) return Fail(term.position, name + " cannot be " + type.Name());
  return &param;
}

Result<Expression> TermBinder::Parameter(const Term& term) const {
  ARROW_ASSIGN_OR_RAISE(const Param* const param, FindParameter(term));
  if (param->is_list) return Fail(term.position, "a list is not supported anywhere but after IN");
  const CypherType type = CypherType::Of(param->values->type());
  ARROW_ASSIGN_OR_RAISE(const Values one, ValuesOf(*param, term.text, type));
  return ConstantOf(one, type, term.position);
}

Result<Expression> TermBinder::Variable(const Term& term) const {
  if (const auto alias = aliases_.find(term.text); alias != aliases_.end()) return alias->second;
  const auto visible = variables_.first(scope_);
  const auto found = std::ranges::find(visible, term.text, &PatternVariable::name);
  if (found == visible.end()) {
    return Fail(term.position, "there is no variable " + QuoteExcerpt(term.text, '"'));
  }
  if (found->is_path) {
    return Fail(term.position, "using the list of a variable-length relationship is not supported");
  }
  return Element(static_cast<int>(found - visible.begin()), term.position);
}

Result<Expression> TermBinder::Property(const Expression& owner, const Term& term) const {
  if (owner.kind != Kind::kElement) {
    return Fail(term.position, "reading a field of " + owner.type.Name() + " is not supported");
  }
  const GraphTable& table = graph_.tables()[owner.type.table];
  const Result<int> column = FindProperty(*table.source.schema(), term.text);
  if (!column.ok()) return Fail(term.position, table.Describe() + ": " + column.status().message());
  return Expression{.kind = Kind::kProperty,
                    .type = table.TypeOf(*column),
                    .position = owner.position,
                    .variable = owner.variable,
                    .column = *column};
}

Result<Expression> TermBinder::Call(const Term& term, Expression call) const {
  const bool is_instant = term.text.find("date") != std::string::npos;
  if (term.distinct && (is_instant || term.text == "coalesce")) {
    return Fail(term.position, "only an aggregate takes DISTINCT");
  }
  if (term.text == "coalesce") {
    call.kind = Kind::kCoalesce;
    ARROW_RETURN_NOT_OK(Unify(call, false));
    return Fold(std::move(call));
  }
  if (call.operands.size() > 1) return Fail(term.position, term.text + "() takes one argument");
  return is_instant ? Instant(term, std::move(call.operands[0])) : Aggregate(term, std::move(call));
}

Result<Expression> TermBinder::Instant(const Term& term, Expression argument) const {
  const bool is_date = term.text == "date";
  const std::string zone = term.text == "datetime" ? "UTC" : "";
  const TypePtr usual = is_date ? arrow::date32() : arrow::timestamp(arrow::TimeUnit::MICRO, zone);
  const types::ValueType wanted = types::ValueTypeOf(*usual);
  if (argument.type.is_null() || argument.type.kind() == wanted.kind) return argument;
  if (!argument.is_constant() || argument.type.kind() != types::ValueKind::kString) {
    return Fail(term.position, term.text + "() of anything but a constant string is not supported");
  }
  if (argument.constant->values.nulls[0] != 0) return WordOf(0, arrow::null(), term.position);
  const std::string_view text = argument.constant->values.texts[0];
  const std::optional<types::Int128> nanos = types::ParseInstant(text, true);
  const bool has_offset = nanos != types::ParseInstant(text, false);
  const bool is_finer = nanos && *nanos % wanted.tick_nanos != 0;
  const types::Int128 ticks = nanos.value_or(0) / (is_finer ? 1 : wanted.tick_nanos);
  const types::Int128 most = is_date ? INT32_MAX : INT64_MAX;
  if (!nanos || (has_offset && zone.empty()) || (is_finer && is_date) || ticks > most ||
      ticks < -most) {
    return Fail(argument.position, Concat(term.text, "() cannot read ", QuoteExcerpt(text, '\'')));
  }
  return WordOf(static_cast<int64_t>(ticks),
                is_finer ? arrow::timestamp(arrow::TimeUnit::NANO, zone) : usual, term.position);
}

Result<Expression> TermBinder::Aggregate(const Term& term, Expression call) const {
  ARROW_RETURN_NOT_OK(CheckNoAggregate(call));
  call.kind = Kind::kAggregate;
  call.distinct = term.distinct;
  call.type = CypherType::Of(arrow::int64());
  if (term.text == "count") {
    if (call.distinct) ARROW_RETURN_NOT_OK(CheckComparable(call.operands[0]));
    return call;
  }
  const CypherType& argument = call.operands[0].type;
  const bool is_extreme = term.text == "min" || term.text == "max";
  if (is_extreme ? argument.is_element() || argument.is_opaque()
                 : !argument.is_number() && !argument.is_null()) {
    return Fail(term.position, Concat(term.text, "() cannot take ", argument.Name()));
  }
  if (is_extreme) {
    call.aggregate = term.text == "min" ? AggregateKind::kMinimum : AggregateKind::kMaximum;
    call.distinct = false;
    call.type = argument;
  } else if (term.text == "avg") {
    call.aggregate = AggregateKind::kAverage;
    call.type = CypherType::Of(arrow::float64());
  } else {
    call.aggregate = AggregateKind::kSum;
    if (!argument.is_null()) call.type = argument.Widest();
  }
  return call;
}

Result<Expression> TermBinder::Apply(Expression expression) const {
  const Operator op = expression.op;
  if (op >= Operator::kAdd) return Arithmetic(std::move(expression));
  expression.type = CypherType::Of(arrow::boolean());
  for (const Expression& operand : expression.operands) {
    if (op <= Operator::kNot) ARROW_RETURN_NOT_OK(CheckBoolean(operand));
    if (IsComparison(op)) ARROW_RETURN_NOT_OK(CheckComparable(operand));
    if (IsStringTest(op) && operand.type.kind() != types::ValueKind::kString) {
      WarnOfTypes(operand.type, CypherType::Of(arrow::utf8()), expression.position);
    }
  }
  if (IsComparison(op)) {
    const CypherType& a = expression.operands[0].type;
    const CypherType& b = expression.operands[1].type;
    const bool is_identity = a.is_element() && b.is_element() && op <= Operator::kNotEqual;
    if (!is_identity && !AreOrdered(a, b)) WarnOfTypes(a, b, expression.position);
  }
  return Fold(std::move(expression));
}

Result<Expression> TermBinder::Arithmetic(Expression expression) const {
  if (expression.op == Operator::kNegate) {
    expression.op = Operator::kSubtract;
    expression.operands.insert(expression.operands.begin(),
                               WordOf(0, arrow::int64(), expression.position));
  }
  bool has_decimal = false;
  for (const Expression& operand : expression.operands) {
    const CypherType& type = operand.type;
    has_decimal = has_decimal || type.is_decimal();
    const bool joins = expression.op == Operator::kAdd && type.kind() == types::ValueKind::kString;
    if (!type.is_number() && !type.is_null() && !joins) {
      return Fail(operand.position, "arithmetic on " + type.Name() + " is not supported");
    }
  }
  ARROW_RETURN_NOT_OK(Unify(expression, has_decimal && expression.op > Operator::kSubtract));
  return Fold(std::move(expression));
}

Result<Expression> TermBinder::Membership(const Term& term) {
  Expression in{.kind = Kind::kOperator,
                .type = CypherType::Of(arrow::boolean()),
                .position = term.position,
                .op = Operator::kIn};
  ARROW_ASSIGN_OR_RAISE(in.operands.emplace_back(), Bind(term.operands[0]));
  ARROW_RETURN_NOT_OK(CheckComparable(in.operands[0]));
  const auto list = std::make_shared<ConstantList>();
  const Term& written = term.operands[1];
  if (written.kind == Term::Kind::kParameter) {
    ARROW_ASSIGN_OR_RAISE(const Param* const param, FindParameter(written));
    if (!param->is_list) return Fail(written.position, "after IN, a parameter must be a list");
    const CypherType type = CypherType::Of(param->values->type());
    ARROW_ASSIGN_OR_RAISE(const Values members, ValuesOf(*param, written.text, type));
    AddMembers(members, type, in.operands[0], *list);
  } else if (written.kind != Term::Kind::kList) {
    return Fail(written.position, "after IN, anything but [...] or a parameter is not supported");
  }
  for (const Term& each : written.operands) {
    ARROW_ASSIGN_OR_RAISE(Expression member, Bind(each));
    ARROW_RETURN_NOT_OK(CheckComparable(member));
    if (member.is_constant()) {
      AddMembers(member.constant->values, member.type, in.operands[0], *list);
    } else {
      in.operands.push_back(std::move(member));
    }
  }
  in.list = list;
  return Fold(std::move(in));
}

void TermBinder::AddMembers(const Values& members, const CypherType& type, const Expression& sought,
                            ConstantList& list) const {
  list.is_empty = list.is_empty && members.size() == 0;
  list.has_null = list.has_null || std::ranges::count(members.nulls, 1) > 0;
  if (!AreOrdered(type, sought.type)) {
    WarnOfTypes(sought.type, type, sought.position);
    return;
  }
  const Values restated = Restate(members, type, sought.type);
  list.members.Insert({{&restated}});
}

Status TermBinder::CheckBoolean(const Expression& expression) const {
  if (expression.type.is_null() || expression.type.kind() == types::ValueKind::kBoolean) return {};
  return Fail(expression.position, "expected a boolean, but this is " + expression.type.Name());
}

Status TermBinder::CheckComparable(const Expression& expression) const {
  if (!expression.type.is_opaque()) return Status::OK();
  return Fail(expression.position, "comparing " + expression.type.Name() + " is not supported");
}

Status TermBinder::CheckNoAggregate(const Expression& expression) const {
  if (!expression.HasAggregate()) return Status::OK();
  return Fail(expression.position,
              "an aggregate belongs in RETURN or ORDER BY, and not inside another");
}

Status TermBinder::Unify(Expression& expression, bool as_floats) const {
  CypherType& common = expression.type;
  common = CypherType::Of(as_floats ? arrow::float64() : arrow::null());
  for (const Expression& operand : expression.operands) {
    if (operand.type.is_null()) continue;
    if (common.is_null()) common = operand.type;
    if (!AreOrdered(common, operand.type)) {
      return Fail(operand.position, Concat("combining ", common.Name(), " with ",
                                           operand.type.Name(), " is not supported"));
    }
    common = CommonType(common, operand.type);
  }
  for (Expression& operand : expression.operands) {
    const CypherType& type = operand.type;
    const bool is_stored_alike = type.is_null() == common.is_null() &&
                                 type.is_floating() == common.is_floating() &&
                                 types::UnitRatio(type.value, common.value) == 1;
    if (is_stored_alike) continue;
    Expression converted{.kind = Kind::kConvert, .type = common, .position = operand.position};
    converted.operands.push_back(std::move(operand));
    ARROW_ASSIGN_OR_RAISE(operand, Fold(std::move(converted)));
  }
  return Status::OK();
}

Result<Expression> TermBinder::Fold(Expression expression) const {
  if (!std::ranges::all_of(expression.operands, &Expression::is_constant)) return expression;
  MatchChunk one_row{.size = 1};
  const ElementReaders none;
  ChunkEvaluator evaluator(one_row, none, operation_);
  const Result<Values> value = evaluator.Evaluate(expression);
  if (!value.ok()) return Fail(expression.position, value.status().message());
  return ConstantOf(*value, expression.type, expression.position);
}

void TermBinder::WarnOfTypes(const CypherType& a, const CypherType& b, size_t position) const {
  if (a.is_null() || b.is_null()) return;
  operation_.Warn("types", Concat("the query compares ", a.Name(), " with ", b.Name(), " near ",
                                  QuoteExcerpt(text_.substr(position, 30), '"'),
                                  "; in Cypher they are never equal, and have no order"));
}

}  // namespace skipstone::graph
