// A Cypher query, checked against a graph's tables. Nothing has been read for it.
//
// A query is a list of stages. Each passes rows through some actions, and ends by grouping or
// collecting them, which gives the rows of the next. The columns of all rows are the query's
// variables, by number.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "expr/bound_expr.h"
#include "graph/cypher/syntax.h"
#include "graph/values/cypher_type.h"
#include "ops/aggregate.h"
#include "ops/sorter.h"

namespace skipstone::graph {

// An expression whose columns are variables.
struct Value {
  bool is_constant() const { return expr->is_constant(); }
  // The variable that it is, or -1.
  int variable() const { return expr->column; }

  expr::BoundExprPtr expr;
  CypherType type;
  // The same over the columns of a table, if it reads only properties and cannot fail.
  std::optional<Expr> filter;
};

struct Assignment {
  int variable = -1;
  Value value;
};

struct Hop {
  int left = 0;  // Variables.
  int edge = 0;  // If the length varies, only conditions on each relationship use it.
  int right = 0;
  // If the length varies: the path after `left`, as a relationship and a node for each hop.
  int trail = -1;
  Direction direction = Direction::kEither;
  HopCount count;
  PathChoice choice = PathChoice::kEvery;
  int clause = 0;                          // No relationship is used twice within one MATCH.
  std::array<std::vector<int>, 2> tables;  // Those that `left` and `right` can be of here.
};

struct Condition {
  Value test;
  std::vector<int> needs;  // As in Variable.
  double share = 1;        // A guess at how many rows pass.
};

// A condition allows only the node whose key is `key`, or is in it if that is a list.
struct KeyLookup {
  int node = -1;
  Value key;
  std::vector<int> needs;
};

// One or more MATCH clauses in a row, which are planned as one join.
struct Match {
  std::vector<int> elements;  // The nodes and relationships that it binds.
  std::vector<int> given;     // Its nodes that were bound before.
  std::vector<Hop> hops;
  std::vector<Condition> conditions;  // A match makes every one true.
  std::vector<KeyLookup> lookups;
};

struct Action;

// Actions that run for each of some rows.
struct Branch {
  std::vector<Action> actions;
  int origin = -1;         // The variable that says which of those rows a row came from.
  std::vector<int> needs;  // The variables that they take from it.
};

struct Action {
  enum class Kind : uint8_t { kMatch, kOptional, kUnwind, kCompute, kFilter };

  Kind kind = Kind::kMatch;
  Match match;
  Branch branch;  // Of kOptional.
  // What kCompute stores, the item and the list of kUnwind, or the condition of kFilter.
  std::vector<Assignment> assignments;
};

// A stored variable is carried in the rows. The others are computed from those where they are used,
// which is how a property is fetched only for the rows that get that far.
struct Variable {
  enum class Kind : uint8_t {
    kStored,
    kProperty,       // Of the element operands[0].
    kEndNode,        // The same, where the columns hold the keys of the nodes at end number `end`.
    kComputed,       // operands[0].
    kRandom,         // From 0 to 1.
    kComprehension,  // For each `item` in operands[0] that passes operands[1], operands[2].
    kReduce,         // For each `item` in operands[0], `total` becomes [2]. It starts as [1].
    kSubquery,       // What `branch` gives. If it collects, then operands[0].
  };

  Kind kind = Kind::kStored;
  std::string name;
  CypherType type;
  std::vector<int> needs;  // The stored variables that it comes from, ascending.
  bool is_random = false;  // Computing it twice could give two values.
  bool is_never_null = false;
  bool can_fail = false;  // Computing it could, on some row.

  std::vector<Value> operands;
  std::vector<int> columns;  // For each of its owner's tables, or -1.
  bool only_nulls = false;   // Of a property: a boolean stands in for each value that is not null.
  int end = 0;
  int item = -1;
  int total = -1;
  SubqueryKind subquery = SubqueryKind::kExists;
  bool is_distinct = false;  // Only one of its rows that are equal in the operands counts.
  Branch branch;             // That of a comprehension has only its origin.
};

struct Ending {
  bool groups() const { return !aggregates.empty(); }

  // The variables hold these values in the next stage. Groups start with their keys, and the rest
  // are arguments, which have no variable.
  std::vector<Assignment> columns;

  int num_keys = 0;
  std::vector<ops::Aggregate> aggregates;
  std::vector<int> results;  // The variable of each.

  std::vector<ops::SortKey> order;
  std::vector<int> distinct_on;
  int64_t skip = 0;
  std::optional<int64_t> limit;
};

struct Stage {
  // A part of a UNION starts from one empty row, and the stage after the last from all their rows.
  enum class Source : uint8_t { kOneRow, kStageBefore, kEveryPart };

  Source source = Source::kOneRow;
  std::vector<Action> actions;
  Ending ending;
};

using ValueVisitor = std::function<void(const Value&)>;

struct BoundQuery {
  // The variables that it names, of any kind, ascending.
  static std::vector<int> Reads(const Value& value);
  // These two are as in Variable.
  std::vector<int> Needs(const Value& value) const;
  bool IsRandom(const Value& value) const;

  std::vector<Variable> variables;
  std::vector<Stage> stages;  // The last has no actions, and its columns are the result.
  std::vector<std::string> names;
  std::vector<int> tables;  // Those that its patterns can match.
  // A condition that can fail may be tested on rows that are no match, or that the conditions
  // before it exclude.
  bool tests_early = false;
};

// For each value that the actions compute, those of their branches included.
void VisitValues(const std::vector<Action>& actions, const ValueVisitor& visit);

// Adds to an ascending list that has no repeats.
void AddAll(const std::vector<int>& more, std::vector<int>& list);

}  // namespace skipstone::graph
