#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "base/text.h"
#include "expr/evaluator.h"
#include "graph/bind/binder.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {
namespace {

// Every row of a query has a place for each.
constexpr size_t kMaxVariables = 10'000;
// Types are walked by recursion, and each clause could nest them further.
constexpr int kMaxTypeDepth = 64;
constexpr int kMaxBoundDepth = 256;

bool IsDeeperThan(const CypherType& type, int depth) {
  return depth < 0 ||
         std::ranges::any_of(
             type.children, [&](const CypherType& part) { return IsDeeperThan(part, depth - 1); });
}

int64_t CountTypes(const CypherType& type) {
  int64_t count = 1;
  for (const CypherType& part : type.children) count += CountTypes(part);
  return count;
}

void LetTakeZone(CypherType& type) {
  type.takes_zone = type.scalar == types::ValueKind::kTimestamp;
  for (CypherType& part : type.children) LetTakeZone(part);
}

std::string TextOf(const Expr& literal) { return std::string(FirstText(*literal.value()->data())); }

}  // namespace

Result<Value> ScopeBinder::BindValue(const Expr& syntax) {
  const size_t position = syntax.position();
  if (--steps_left_ < 0 || query_.variables.size() > kMaxVariables || depth_ > kMaxBoundDepth) {
    return Fail(position, "this query is too complex");
  }
  if (syntax.kind() == Expr::Kind::kLiteral) return ValueBuilder::Constant(syntax.value()->data());
  if (syntax.kind() == Expr::Kind::kParameter) return Placed(position, BindParameter(syntax));
  if (const Value* const item = FindProjected(syntax)) {
    AddAll(query_.Needs(*item), found_);
    return *item;
  }
  if (syntax.kind() == Expr::Kind::kColumn) {
    ARROW_ASSIGN_OR_RAISE(std::optional<Value> value, Placed(position, Find(syntax.path()[0])));
    if (value) return *std::move(value);
    return Fail(position, "there is no variable " + QuoteExcerpt(syntax.path()[0], '"'));
  }
  ++depth_;
  ARROW_ASSIGN_OR_RAISE(Value value, Placed(position, BindCall(syntax)));
  --depth_;
  if (IsDeeperThan(value.type, kMaxTypeDepth) ||
      CountTypes(value.type) > static_cast<int64_t>(kMaxVariables)) {
    return Fail(position, "this value is nested too deeply");
  }
  // A call of constants is left only if it fails.
  if (guards_ == 0 && value.expr->is_call() &&
      std::ranges::all_of(value.expr->args, [](const auto& arg) { return arg->is_constant(); })) {
    ARROW_RETURN_NOT_OK(Placed(position, expr::Evaluate(*value.expr, {.rows = 1}).status()));
  }
  return value;
}

Result<Value> ScopeBinder::BindCondition(const Expr& syntax) {
  ARROW_ASSIGN_OR_RAISE(const Value value, BindValue(syntax));
  return Placed(syntax.position(), values_.AsBoolean(value));
}

Result<Values> ScopeBinder::BindEach(std::span<const Expr> syntax) {
  Values values;
  values.reserve(syntax.size());
  for (const Expr& each : syntax) {
    ARROW_ASSIGN_OR_RAISE(values.emplace_back(), BindValue(each));
  }
  return values;
}

Result<std::optional<Value>> ScopeBinder::Find(const std::string& name) {
  const auto known = scope_.find(name);
  if (known == scope_.end()) return std::nullopt;
  const std::vector<int> needs = query_.Needs(known->second);
  for (const int variable : needs) {
    if (projected_ && variable < projected_->first_new &&
        !std::ranges::binary_search(projected_->survivors, variable)) {
      return Refuse("with DISTINCT or an aggregate, this must also be returned on its own");
    }
  }
  AddAll(needs, found_);
  return known->second;
}

const Value* ScopeBinder::FindProjected(const Expr& syntax) const {
  if (!projected_) return nullptr;
  if (projected_->is_beside_aggregate && syntax.kind() == Expr::Kind::kCall &&
      !syntax.is_call(".") && !HasAggregate(syntax)) {
    return nullptr;
  }
  const std::function<bool(const Expr&)> means_the_same = [&](const Expr& part) {
    if (part.kind() != Expr::Kind::kColumn) return std::ranges::all_of(part.args(), means_the_same);
    const auto now = scope_.find(part.path()[0]);
    const auto then = projected_->before.find(part.path()[0]);
    if (now == scope_.end() || then == projected_->before.end()) return now == scope_.end();
    return now->second.expr == then->second.expr;
  };
  for (const auto& [item, value] : projected_->items) {
    if (item->Equals(syntax) && means_the_same(syntax)) return &value;
  }
  return nullptr;
}

Result<Value> ScopeBinder::BindParameter(const Expr& parameter) const {
  const auto found = options_.params.find(parameter.name());
  const auto refuse = [&](std::string_view why) {
    return Refuse("parameter $", PrintableLine(parameter.name()), why);
  };
  if (found == options_.params.end()) return refuse(" has no value");
  const Param& param = found->second;
  if (!param.values || (!param.is_list && param.values->length() != 1)) {
    return refuse(" must be one value, or be marked as a list");
  }
  if (!ops::CheckHoldable(*param.values->type()).ok()) return refuse(" cannot have this type");
  ARROW_ASSIGN_OR_RAISE(const expr::Vector vector, expr::Vector::Of(param.values->data()));
  ARROW_ASSIGN_OR_RAISE(ArrayPtr array, vector.Flatten());
  if (param.is_list) array = Expr::List(arrow::MakeArray(array)).value()->data();
  Value value = ValueBuilder::Constant(array);
  LetTakeZone(value.type);
  value.type.is_untyped = value.type.is_string() && options_.untyped.contains(parameter.name());
  return value;
}

const Subquery& ScopeBinder::SubqueryOf(const Expr& call) const {
  return statement_.subqueries[call.args()[0].value()->data()->GetValues<int32_t>(1)[0]];
}

Result<Value> ScopeBinder::BindCall(const Expr& call) {
  const std::string& name = call.name();
  const std::span<const Expr> args = call.args();
  if (IsAggregate(call)) return BindAggregate(call);
  if (name == "distinct") return Refuse("only an aggregate takes DISTINCT");
  if (name == "case") return BindCase(call);
  if (name == "map") return BindMap(call);
  if (name == "map_projection") return BindMapProjection(call);
  if (name == "has_label") return BindLabelTest(call);
  if (name == "comprehension") return BindComprehension(call);
  if (name == "reduce") return BindReduce(call);
  if (name == "subquery") return BindSubquery(SubqueryOf(call));
  if (name == "exists()" && args.size() == 1 && args[0].is_call("subquery")) {
    return BindCondition(args[0]);
  }
  if (name == ".") {
    ARROW_ASSIGN_OR_RAISE(const Value owner, BindValue(args[0]));
    return Placed(args[1].position(), values_.Property(owner, TextOf(args[1])));
  }

  const bool lists_members = name == "ieee_in" && args[1].is_call("list_value");
  const int guard = name == "coalesce()" || name == "and" || name == "or" ? 1 : 0;
  guards_ += guard;
  ARROW_ASSIGN_OR_RAISE(Values operands, BindEach(lists_members ? args.first(1) : args));
  guards_ -= guard;
  ARROW_ASSIGN_OR_RAISE(const Values members, lists_members ? BindEach(args[1].args()) : Values());
  values_.SetPlace(std::string_view(statement_.source->text).substr(call.position()));
  if (lists_members) return values_.InMembers(operands[0], members);
  if (!name.ends_with("()")) return values_.Operator(name, std::move(operands));
  return values_.Function(std::string_view(name).substr(0, name.size() - 2), std::move(operands));
}

Result<Value> ScopeBinder::BindCase(const Expr& call) {
  Values args;
  ++guards_;
  for (const Expr& arg : call.args()) {
    const bool is_condition = args.size() % 2 == 0 && &arg != &call.args().back();
    ARROW_ASSIGN_OR_RAISE(args.emplace_back(), is_condition ? BindCondition(arg) : BindValue(arg));
  }
  --guards_;
  return values_.Case(std::move(args));
}

Result<Value> ScopeBinder::BindMap(const Expr& map, std::vector<std::string> keys, Values values) {
  for (size_t i = 0; i < map.args().size(); i += 2) {
    keys.push_back(TextOf(map.args()[i]));
    ARROW_ASSIGN_OR_RAISE(values.emplace_back(), BindValue(map.args()[i + 1]));
  }
  return values_.Map(keys, values);
}

Result<Value> ScopeBinder::BindMapProjection(const Expr& call) {
  ARROW_ASSIGN_OR_RAISE(Value owner, BindValue(call.args()[0]));
  if (owner.type.is_null()) return owner;
  std::vector<std::string> keys;
  Values values;
  bool is_padded = false;
  if (call.args().size() > 2) {
    ARROW_ASSIGN_OR_RAISE(const Value all, values_.Properties(owner));
    is_padded = all.type.is_padded;
    for (size_t i = 0; i < all.type.children.size(); ++i) {
      keys.push_back(all.type.key(i));
      ARROW_ASSIGN_OR_RAISE(values.emplace_back(), values_.Property(owner, keys.back()));
    }
  }
  ARROW_ASSIGN_OR_RAISE(Value map, BindMap(call.args()[1], std::move(keys), std::move(values)));
  map.type.is_padded = is_padded;
  return values_.UnlessNull(owner, map);
}

Result<std::vector<int>> ScopeBinder::TablesNamed(std::span<const std::string> names,
                                                  bool nodes) const {
  std::vector<int> tables;
  for (const std::string& name : names) {
    const std::vector<int> named = graph_.Named(name, nodes);
    if (named.empty()) {
      const std::string_view noun = nodes ? "label" : "type";
      return Refuse("there is no ", noun, " ", QuoteExcerpt(name, '"'), "; the ", noun, "s are ",
                    graph_.ListNames(graph_.Named("", nodes)));
    }
    AddAll(named, tables);
  }
  return tables;
}

Result<Value> ScopeBinder::BindLabelTest(const Expr& call) {
  ARROW_ASSIGN_OR_RAISE(Value element, BindValue(call.args()[0]));
  ARROW_RETURN_NOT_OK(ValueBuilder::Expect(element, &CypherType::is_element, "a node"));
  if (element.type.is_null()) return element;
  std::vector<std::string> labels;
  for (const Expr& label : call.args().subspan(1)) labels.push_back(TextOf(label));
  ARROW_ASSIGN_OR_RAISE(const std::vector<int> tables, TablesNamed(labels, element.type.is_node()));
  return values_.IsOfTables(element, tables);
}

Result<Value> ScopeBinder::BindWith(const Scope& names, const Expr& syntax) {
  const Scope outer = scope_;
  for (const auto& [name, value] : names) scope_[name] = value;
  Ending* const grouping = std::exchange(grouping_, nullptr);
  ++guards_;
  Result<Value> value = BindValue(syntax);
  --guards_;
  grouping_ = grouping;
  scope_ = outer;
  return value;
}

Result<Value> ScopeBinder::BindComprehension(const Expr& call) {
  const std::span<const Expr> args = call.args();
  ARROW_ASSIGN_OR_RAISE(const Value list, BindValue(args[1]));
  ARROW_ASSIGN_OR_RAISE(const int item, values_.AddItem(list));
  const Scope names = {{args[0].path()[0], values_.Read(item)}};
  ARROW_ASSIGN_OR_RAISE(const Value condition, BindWith(names, args[2]));
  ARROW_ASSIGN_OR_RAISE(const Value value, BindWith(names, args[3]));
  return values_.Comprehension(list, item, condition, value);
}

Result<Value> ScopeBinder::BindReduce(const Expr& call) {
  const std::span<const Expr> args = call.args();
  ARROW_ASSIGN_OR_RAISE(Value first, BindValue(args[1]));
  ARROW_ASSIGN_OR_RAISE(Value list, BindValue(args[3]));
  ARROW_ASSIGN_OR_RAISE(const int item, values_.AddItem(list));
  if (list.type.is_null()) return list;
  // The total is widened until it holds whatever the next one can be.
  constexpr int kMostRounds = 4;
  for (int round = 0; round < kMostRounds; ++round) {
    const int total = values_.AddStored(first.type);
    const Scope names = {{args[0].path()[0], values_.Read(total)},
                         {args[2].path()[0], values_.Read(item)}};
    ARROW_ASSIGN_OR_RAISE(const Value next, BindWith(names, args[4]));
    Values both = {first, next};
    ARROW_ASSIGN_OR_RAISE(const CypherType type, values_.Unify(both, true));
    if (type == first.type) {
      return values_.AddDerived({.kind = Variable::Kind::kReduce,
                                 .type = type,
                                 .operands = {list, both[0], both[1]},
                                 .item = item,
                                 .total = total});
    }
    first = both[0];
  }
  return Refuse("a reduce() whose total changes its type at every step is not supported");
}

}  // namespace skipstone::graph
