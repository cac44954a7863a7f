// From the text of a Cypher query to all that is known about it before any table is read.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/bind/bound_query.h"
#include "graph/bind/value_builder.h"

namespace skipstone::graph {

// When the conditions of a MATCH that can fail are tested: as soon as they can be, or only on whole
// matches, in the order in which they are written.
enum class Testing : uint8_t { kEarly, kLast };

// Errors are ErrorKind::kQuery. REQUIRES: the operation outlives the result.
Result<BoundQuery> BindCypher(const GraphState& graph, std::string_view text,
                              const CypherOptions& options, Testing testing, Operation& operation);

// The state of BindCypher(), which the files of its parts share. It gives names their meaning in
// each scope, and leaves types to the ValueBuilder.
class ScopeBinder {
 public:
  ScopeBinder(const GraphState& graph, const Statement& statement, const CypherOptions& options,
              Testing testing, Operation& operation);
  Result<BoundQuery> Bind() &&;

 private:
  using Scope = std::map<std::string, Value>;
  class Patterns;
  class Projection;

  // What holds in the parts of WITH or RETURN that see its items.
  struct Projected {
    Scope before;
    // An item that is written again, with its names meaning the same, is that item.
    std::vector<std::pair<const Expr*, Value>> items;
    // After grouping or DISTINCT, only these of the variables below `first_new` are left.
    std::vector<int> survivors;
    int first_new = 0;
    // In an item with an aggregate, only variables and properties count as written again.
    bool is_beside_aggregate = false;
    bool has_all_aggregates = false;  // So that ORDER BY may only repeat them.
  };

  // bind_clauses.cc
  Status BindClauses(std::span<const Clause> clauses);
  Status BindOptional(const Clause& clause);
  Status BindUnwind(const Clause& clause);
  Result<Value> BindSubquery(const Subquery& subquery);
  // Whatever `bind` adds becomes the branch's actions.
  Result<Branch> BindBranch(const std::function<Status()>& bind);
  Status Unite(const std::vector<std::pair<size_t, Values>>& parts);
  // Adds an action that computes it once, for good.
  Value Store(const Value& value, const std::string& name);
  void EndStage(Ending ending);
  // Counts a clause or a hop.
  Status CountStep();

  // bind_match.cc and bind_projection.cc
  Status BindMatches(std::span<const Clause> clauses);
  Status BindProjection(const Clause& clause);

  // bind_aggregates.cc
  static bool HasAggregate(const Expr& syntax);
  static bool IsAggregate(const Expr& syntax);
  Result<Value> BindAggregate(const Expr& call);
  Result<Value> AddAggregate(ops::AggregateKind kind, Value argument, bool distinct);

  // bind_expressions.cc
  Result<Value> BindValue(const Expr& syntax);
  Result<Value> BindCondition(const Expr& syntax);
  Result<Values> BindEach(std::span<const Expr> syntax);
  Result<Value> BindCall(const Expr& call);
  const Subquery& SubqueryOf(const Expr& call) const;
  Result<Value> BindParameter(const Expr& parameter) const;
  Result<Value> BindMap(const Expr& map, std::vector<std::string> keys = {}, Values values = {});
  Result<Value> BindCase(const Expr& call);
  Result<Value> BindMapProjection(const Expr& call);
  Result<Value> BindLabelTest(const Expr& call);
  Result<Value> BindComprehension(const Expr& call);
  Result<Value> BindReduce(const Expr& call);
  // With more names in scope, and no aggregates.
  Result<Value> BindWith(const Scope& names, const Expr& syntax);
  // Unset if the name is not in scope.
  Result<std::optional<Value>> Find(const std::string& name);
  const Value* FindProjected(const Expr& syntax) const;
  // Those with any of the labels or types, ascending.
  Result<std::vector<int>> TablesNamed(std::span<const std::string> names, bool nodes) const;

  Status Fail(size_t position, std::string_view message) const;
  // Gives an error of Refuse() its place.
  Status Placed(size_t position, const Status& status) const;
  template <typename T>
  Result<T> Placed(size_t position, Result<T> result) const {
    return result.ok() ? std::move(result) : Placed(position, result.status());
  }

  const GraphState& graph_;
  const Statement& statement_;
  const CypherOptions& options_;
  Testing testing_;
  Operation& operation_;
  BoundQuery query_;
  ValueBuilder values_;

  Scope scope_;
  Scope imported_;               // What a subquery keeps in scope whatever WITH says.
  std::vector<Action> actions_;  // Of the stage or branch that is being bound.
  Stage::Source source_ = Stage::Source::kOneRow;
  const Subquery* subquery_ = nullptr;
  std::optional<Projected> projected_;
  Ending* grouping_ = nullptr;  // Set where an aggregate may stand.
  std::vector<int> found_;      // The stored variables behind each name that has been looked up.
  Values returned_;
  std::vector<std::string> returned_names_;
  int depth_ = 0;       // Of the expression that is being bound, through any subqueries.
  int num_steps_ = 0;   // Clauses and hops, which rows pass through by recursion.
  int guards_ = 0;      // How many constructs around this place may leave it uncomputed.
  int64_t steps_left_;  // Operands that are shared could otherwise make the work explode.
};

}  // namespace skipstone::graph
