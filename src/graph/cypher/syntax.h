// A Cypher query as it was written. Positions are byte offsets into the text.
//
// An expression is an Expr in which a column is a variable. Its operators are calls of the shared
// functions that have Cypher's meaning, such as ieee_less and cypher_add. A written function is
// called by its name in lower case with "()" after it. These calls are Cypher's own:
//
//   .               owner, the property's name
//   subscript       owner, index
//   slice           list, from, to
//   map             pairs of a key and a value
//   map_projection  owner, a map, and a null if it has `.*`
//   has_label       element, then labels or types, of which it must have one
//   comprehension   variable, list, condition, value
//   all, any, none, single   a comprehension whose values are the conditions
//   reduce          accumulator, its first value, variable, list, its next value
//   subquery        a number into Statement::subqueries
//   distinct        the argument of an aggregate
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "skipstone/expr.h"

namespace skipstone::graph {

// What nodes and relationships have in common: `name:Label {key: value}`, all of it optional.
struct ElementPattern {
  std::string variable;
  std::vector<std::vector<std::string>> labels;  // It has one out of each list.
  std::optional<Expr> properties;                // A map.
  std::optional<Expr> where;
  size_t position = 0;
};

enum class Direction : uint8_t { kRight, kLeft, kEither };

constexpr Direction Reversed(Direction direction) {
  if (direction == Direction::kEither) return direction;
  return direction == Direction::kLeft ? Direction::kRight : Direction::kLeft;
}

struct HopCount {
  static constexpr int kUnbounded = INT32_MAX;

  bool varies = false;  // It was written with a star.
  int least = 1;
  int most = 1;
};

struct RelationshipPattern {
  ElementPattern element;
  Direction direction = Direction::kEither;
  HopCount count;
};

enum class PathChoice : uint8_t { kEvery, kOneShortest, kAllShortest };

struct PathPattern {
  std::string variable;
  PathChoice choice = PathChoice::kEvery;
  std::vector<ElementPattern> nodes;
  std::vector<RelationshipPattern> relationships;  // Number i joins nodes i and i + 1.
  size_t position = 0;
};

struct NamedItem {
  Expr value;
  std::string name;  // The alias, or else the text of the value.
};

struct SortItem {
  Expr value;
  bool descending = false;
};

struct Clause {
  enum class Kind : uint8_t { kMatch, kOptionalMatch, kUnwind, kWith, kReturn };

  Kind kind = Kind::kMatch;
  size_t position = 0;
  std::vector<PathPattern> paths;
  std::optional<Expr> where;

  bool distinct = false;
  bool star = false;
  std::vector<NamedItem> items;  // UNWIND has one.
  std::vector<SortItem> order;
  std::optional<Expr> skip;
  std::optional<Expr> limit;
};

enum class SubqueryKind : uint8_t { kExists, kCount, kCollect };

// A pattern comprehension is a kCollect, whose last clause returns one item.
struct Subquery {
  SubqueryKind kind = SubqueryKind::kExists;
  std::vector<Clause> clauses;
  bool is_bare_pattern = false;  // It may name no new variable.
};

struct Statement {
  std::shared_ptr<const SourceText> source;
  std::vector<std::vector<Clause>> parts;  // With UNION between them.
  bool union_all = false;
  std::vector<Subquery> subqueries;
};

}  // namespace skipstone::graph
