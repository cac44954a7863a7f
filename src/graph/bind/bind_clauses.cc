#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "base/text.h"
#include "graph/bind/binder.h"
#include "graph/cypher/parser.h"
#include "ops/cells.h"

namespace skipstone::graph {
namespace {

Status CheckStorable(const CypherType& type) {
  if (ops::CheckHoldable(*type.arrow).ok()) return Status::OK();
  return Refuse("computing with a value of type ", PrintableLine(type.arrow->ToString()),
                " is not supported");
}

}  // namespace

Result<BoundQuery> BindCypher(const GraphState& graph, std::string_view text,
                              const CypherOptions& options, Testing testing, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const Statement statement, ParseCypher(text));
  return ScopeBinder(graph, statement, options, testing, operation).Bind();
}

ScopeBinder::ScopeBinder(const GraphState& graph, const Statement& statement,
                         const CypherOptions& options, Testing testing, Operation& operation)
    : graph_(graph),
      statement_(statement),
      options_(options),
      testing_(testing),
      operation_(operation),
      values_(graph, query_, operation),
      steps_left_(10'000 + (8 * std::ssize(statement.source->text))) {}

Status ScopeBinder::Fail(size_t position, std::string_view message) const {
  return expr::ErrorAt(*statement_.source, position, message);
}

Status ScopeBinder::Placed(size_t position, const Status& status) const {
  if (status.ok() || KindOf(status) != ErrorKind::kFilter) return status;
  return Fail(position, status.message());
}

Result<BoundQuery> ScopeBinder::Bind() && {
  std::vector<std::pair<size_t, Values>> parts;
  size_t position = 0;
  for (const std::vector<Clause>& clauses : statement_.parts) {
    scope_.clear();
    source_ = Stage::Source::kOneRow;
    ARROW_RETURN_NOT_OK(BindClauses(clauses));
    position = clauses.back().position;
    if (!parts.empty() && returned_names_ != query_.names) {
      return Fail(position, "the parts of a UNION must return the same names, in the same order");
    }
    query_.names = returned_names_;
    parts.emplace_back(query_.stages.size(), returned_);
    if (statement_.parts.size() > 1) EndStage({});
  }
  if (parts.size() > 1) ARROW_RETURN_NOT_OK(Placed(position, Unite(parts)));
  for (const Stage& stage : query_.stages) {
    for (const Assignment& column : stage.ending.columns) {
      ARROW_RETURN_NOT_OK(Placed(position, CheckStorable(column.value.type)));
    }
  }
  for (const Variable& variable : query_.variables) {
    if (variable.kind != Variable::Kind::kStored) continue;
    ARROW_RETURN_NOT_OK(Placed(position, CheckStorable(variable.type)));
  }
  Ending result;
  for (const Value& item : returned_) {
    ARROW_ASSIGN_OR_RAISE(result.columns.emplace_back().value,
                          Placed(position, values_.Returnable(item)));
  }
  EndStage(std::move(result));
  return std::move(query_);
}

// Each part has a last stage, which is given the columns that all share.
Status ScopeBinder::Unite(const std::vector<std::pair<size_t, Values>>& parts) {
  Ending united;
  for (size_t i = 0; i < returned_.size(); ++i) {
    Values column;
    column.reserve(parts.size());
    for (const auto& [stage, items] : parts) column.push_back(items[i]);
    ARROW_ASSIGN_OR_RAISE(const CypherType type, values_.Unify(column, false));
    const int variable = values_.AddStored(type, query_.names[i]);
    for (size_t part = 0; part < parts.size(); ++part) {
      query_.stages[parts[part].first].ending.columns.push_back({variable, column[part]});
    }
    returned_[i] = values_.Read(variable);
    united.columns.push_back({variable, returned_[i]});
    if (statement_.union_all) continue;
    ARROW_RETURN_NOT_OK(ValueBuilder::CheckComparable(type));
    united.distinct_on.push_back(static_cast<int>(i));
  }
  source_ = Stage::Source::kEveryPart;
  EndStage(std::move(united));
  return Status::OK();
}

void ScopeBinder::EndStage(Ending ending) {
  query_.stages.push_back({std::exchange(source_, Stage::Source::kStageBefore),
                           std::exchange(actions_, {}), std::move(ending)});
}

Status ScopeBinder::CountStep() {
  constexpr int kMaxSteps = 500;
  if (++num_steps_ <= kMaxSteps) return Status::OK();
  return Refuse("a query may have at most ", kMaxSteps, " clauses, nodes and relationships");
}

Value ScopeBinder::Store(const Value& value, const std::string& name) {
  const int variable = values_.AddStored(value.type, name);
  if (actions_.empty() || actions_.back().kind != Action::Kind::kCompute) {
    actions_.push_back({Action::Kind::kCompute});
  }
  actions_.back().assignments.push_back({variable, value});
  return values_.Read(variable);
}

Status ScopeBinder::BindClauses(std::span<const Clause> clauses) {
  while (!clauses.empty()) {
    const Clause& clause = clauses[0];
    ARROW_RETURN_NOT_OK(Placed(clause.position, CountStep()));
    size_t count = 1;
    if (clause.kind == Clause::Kind::kMatch) {
      while (count < clauses.size() && clauses[count].kind == Clause::Kind::kMatch) ++count;
    }
    const Status status = clause.kind == Clause::Kind::kMatch ? BindMatches(clauses.first(count))
                          : clause.kind == Clause::Kind::kOptionalMatch ? BindOptional(clause)
                          : clause.kind == Clause::Kind::kUnwind        ? BindUnwind(clause)
                                                                        : BindProjection(clause);
    ARROW_RETURN_NOT_OK(Placed(clause.position, status));
    clauses = clauses.subspan(count);
  }
  return Status::OK();
}

Result<Branch> ScopeBinder::BindBranch(const std::function<Status()>& bind) {
  Branch branch{.origin = values_.AddStored(CypherType::Element(true, {}))};
  std::vector<Action> outer_actions = std::exchange(actions_, {});
  const std::vector<int> outer_found = std::exchange(found_, {});
  ARROW_RETURN_NOT_OK(bind());
  branch.actions = std::exchange(actions_, std::move(outer_actions));
  std::erase_if(found_, [&](int variable) { return variable > branch.origin; });
  branch.needs = found_;
  AddAll(outer_found, found_);
  return branch;
}

Status ScopeBinder::BindOptional(const Clause& clause) {
  const Scope before = scope_;
  const auto bind = [&] {
    ARROW_RETURN_NOT_OK(BindMatches({&clause, 1}));
    // A path is null where nothing matched, even if all its nodes are there.
    for (auto& [name, value] : scope_) {
      if (value.type.is_path() && !before.contains(name)) value = Store(value, name);
    }
    return Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(Branch branch, BindBranch(bind));
  for (Variable& variable : std::span(query_.variables).subspan(branch.origin)) {
    variable.is_never_null = false;
  }
  actions_.push_back({.kind = Action::Kind::kOptional, .branch = std::move(branch)});
  return Status::OK();
}

Status ScopeBinder::BindUnwind(const Clause& clause) {
  const auto& [syntax, name] = clause.items[0];
  if (scope_.contains(name))
    return Refuse("there is a variable ", QuoteExcerpt(name, '"'), " already");
  ARROW_ASSIGN_OR_RAISE(Value list, BindValue(syntax));
  if (!list.type.is_list()) {
    list = values_.Once(list);
    ARROW_ASSIGN_OR_RAISE(list, values_.UnlessNull(list, values_.List({list})));
  }
  const int item = values_.AddStored(list.type.item(), name);
  actions_.push_back({.kind = Action::Kind::kUnwind, .assignments = {{item, list}}});
  scope_[name] = values_.Read(item);
  return Status::OK();
}

Result<Value> ScopeBinder::BindSubquery(const Subquery& subquery) {
  const Scope outer_imported = std::exchange(imported_, scope_);
  const Subquery* const outer = std::exchange(subquery_, &subquery);
  Ending* const grouping = std::exchange(grouping_, nullptr);
  Values outer_returned = std::exchange(returned_, {});
  ++guards_;
  ARROW_ASSIGN_OR_RAISE(Branch branch, BindBranch([&] { return BindClauses(subquery.clauses); }));
  --guards_;
  const Values items = std::exchange(returned_, std::move(outer_returned));
  grouping_ = grouping;
  subquery_ = outer;
  scope_ = std::exchange(imported_, outer_imported);

  const bool counts = subquery.kind == SubqueryKind::kCount;
  Variable result{.kind = Variable::Kind::kSubquery,
                  .type = CypherType::Of(counts ? arrow::int64() : arrow::boolean()),
                  .subquery = subquery.kind,
                  .branch = std::move(branch)};
  if (subquery.kind == SubqueryKind::kCollect) {
    if (items.size() != 1) return Refuse("COLLECT { } must return one column");
    result.type = CypherType::List(items[0].type);
    result.operands = items;
  }
  const Clause& last = subquery.clauses.back();
  if (last.kind == Clause::Kind::kReturn && last.distinct &&
      subquery.kind != SubqueryKind::kExists) {
    for (const Value& item : items) ARROW_RETURN_NOT_OK(ValueBuilder::CheckComparable(item.type));
    result.is_distinct = true;
    result.operands = items;
  }
  return values_.AddDerived(std::move(result));
}

}  // namespace skipstone::graph
