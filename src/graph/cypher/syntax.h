// A Cypher query as it was written. Positions are byte offsets into the text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace skipstone::graph {

enum class Operator : uint8_t {
  kAnd,  // These three take any number of operands.
  kOr,
  kXor,
  kNot,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kStartsWith,
  kEndsWith,
  kContains,
  kIn,
  kIsNull,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kModulo,
  kNegate,
};

constexpr bool IsComparison(Operator op) {
  return op >= Operator::kEqual && op <= Operator::kGreaterOrEqual;
}
constexpr bool IsStringTest(Operator op) {
  return op >= Operator::kStartsWith && op <= Operator::kContains;
}

// An expression.
struct Term {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kNumber,
    kString,
    kParameter,
    kList,
    kVariable,
    kProperty,  // `text` of its one operand.
    kCall,      // `text` is the function's name in lower case. count(*) has no operand.
    kOperator,
  };

  Kind kind = Kind::kNull;
  Operator op = Operator::kAnd;
  bool distinct = false;
  std::string text;
  std::vector<Term> operands;
  size_t position = 0;
  int height = 1;
};

// What nodes and relationships have in common: `name:Label {key: value}`, all of it optional.
struct ElementPattern {
  std::string variable;
  std::string label;
  std::vector<Term> properties;  // Each a kProperty whose operand is the value that it must have.
  size_t position = 0;
};

enum class Direction : uint8_t { kRight, kLeft, kEither };

struct RelationshipPattern {
  ElementPattern element;
  Direction direction = Direction::kEither;
  bool variable_length = false;
  int min_hops = 1;
  int max_hops = 1;
};

struct PathPattern {
  std::vector<ElementPattern> nodes;
  std::vector<RelationshipPattern> relationships;  // Number i joins nodes i and i + 1.
};

struct MatchClause {
  std::vector<PathPattern> paths;
  std::optional<Term> where;
};

struct ReturnItem {
  Term term;
  std::string name;  // The alias, or else the text of the term.
};

struct SortItem {
  Term term;
  bool descending = false;
};

struct ReturnClause {
  bool distinct = false;
  std::vector<ReturnItem> items;
  std::vector<SortItem> order;
  std::optional<Term> skip;
  std::optional<Term> limit;
};

struct CypherStatement {
  std::vector<MatchClause> matches;
  ReturnClause result;
};

}  // namespace skipstone::graph
