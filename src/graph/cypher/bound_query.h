// A Cypher query, checked against a graph's tables. Nothing has been read for it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/cypher/expression.h"

namespace skipstone::graph {

// A node or relationship of the pattern, named or not.
struct PatternVariable {
  std::string name;
  int table = -1;
  bool is_node = true;
  bool is_path = false;  // A relationship of variable length.
  size_t position = 0;
};

struct PatternHop {
  int left = 0;  // Variables.
  int edge = 0;
  int right = 0;
  Direction direction = Direction::kEither;
  int min_hops = 1;
  int max_hops = 1;
  int clause = 0;  // No relationship is used twice within one MATCH.
};

struct ResultOrder {
  int column = 0;  // Into Projection::columns.
  bool descending = false;
};

// RETURN, in up to three stages. Each takes the variables and the inputs that the one before gives.
struct Projection {
  // First, if there are aggregates: one row for each group. Its inputs are the keys and then the
  // aggregates, and its variables are the keys that are elements.
  std::vector<CypherExpression> group_keys;
  std::vector<CypherExpression> aggregates;

  // Then rows are collected. These are held with each, and are the last stage's inputs.
  std::vector<CypherExpression> columns;
  std::vector<ResultOrder> order;
  std::vector<int> distinct_on;  // Into `columns`.
  int64_t skip = 0;
  std::optional<int64_t> limit;

  // Last, for the rows that remain.
  std::vector<CypherExpression> items;
  std::vector<std::string> names;
};

struct BoundCypher {
  std::vector<PatternVariable> variables;
  std::vector<PatternHop> hops;
  std::vector<CypherExpression> conditions;  // A match makes every one true.
  Projection projection;
};

}  // namespace skipstone::graph
