// The tree of a bound filter: the few shapes that Evaluate and Judge both understand.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "expr/function.h"
#include "expr/like_pattern.h"
#include "filter/outcome.h"
#include "filter/steps.h"
#include "types/value_type.h"

namespace skipstone::filter {

class StepLookup;
struct Node;

struct BoundColumn {
  int index = 0;  // Into BoundFilter::columns.
  types::ValueType type;
};

// A comparison operator, as the orderings that satisfy it.
struct Relation {
  bool less = false;
  bool equal = false;
  bool greater = false;
  bool null_is_value = false;  // As in IS DISTINCT FROM: null equals null and nothing else.

  bool Holds(std::strong_ordering order) const {
    if (order == 0) return equal;
    return order < 0 ? less : greater;
  }
  // REQUIRES: at least one side is null.
  Outcome OnNull(bool both) const {
    return null_is_value ? OutcomeOf(both ? equal : less) : Outcome::kNull;
  }
};

// Any test of one column against constants: comparisons, IN, null tests, prefixes, and whatever
// AND, OR and NOT make of those.
struct ValueTest {
  BoundColumn column;
  std::variant<IntegerSteps, ByteSteps> steps;  // Over the column's keys, NaN's among them.
  Outcome on_null = Outcome::kNull;
  bool names_values = false;  // Made with = or IN, so a Bloom filter may help.

  // Both are set once the filter is complete.
  OutcomeSet outcomes_of_values = 0;  // All that occur in `steps`.
  std::shared_ptr<const StepLookup> lookup;
};

struct LikeTest {
  BoundColumn column;
  expr::LikePattern pattern;
};

struct ColumnComparison {
  // Brings a key of the column to the set in which the two are compared. Keeps order.
  struct Side {
    types::Int128 Convert(types::Int128 key) const;

    BoundColumn column;
    types::Int128 factor = 1;
    types::ValueKind floating =
        types::ValueKind::kNull;  // If set: divide by `divisor` and round to this kind.
    double divisor = 1;
  };

  Side left;
  Side right;
  Relation relation;
  // No common key holds both columns, so rows are compared as literals and bounds are not used.
  bool as_literals = false;
};

// Applies `table` to the operands from left to right. There are at least two.
struct Junction {
  TruthTable table;
  std::vector<Node> operands;
  // Of an AND or OR, once the filter is complete: this many of the operands, at the end, can fail.
  // Each of those sees only the rows that the operands before it leave open.
  size_t guarded = 0;
};

struct Mapping {
  OutcomeMap map;
  std::vector<Node> operand;  // Exactly one.
};

// A test on values that the evaluator computes from columns.
struct ExprTest {
  struct Input {
    BoundColumn column;
    int slot = 0;  // Its number in `operands`. Ascending.
    TypePtr type;  // Of its values.
  };

  std::vector<Input> inputs;
  expr::BoundExprs operands;
  // A complete leaf, whose columns are `operands`.
  std::shared_ptr<const Node> on_operands;
  // Empty, or for a monotone function that can fail the two ValueTests of its Preimage.
  std::vector<Node> preimage;
  bool can_fail = false;
};

struct Node {
  std::variant<Outcome, ValueTest, LikeTest, ColumnComparison, Junction, Mapping, ExprTest> shape;
};

// These build nodes in their simplest form: constants are folded, and tests of the same column
// become one ValueTest. Joining n tests takes n log n steps.
Node MapNode(const OutcomeMap& map, Node operand);
Node JoinNodes(const TruthTable& table, Node left, Node right);
Node AllOf(std::vector<Node> operands);
Node AnyOf(std::vector<Node> operands);

// Calls `visit` on each mention of a column in `node` or below it.
void VisitColumns(Node& node, const std::function<void(BoundColumn&)>& visit);

// Whether running it can fail on some row.
bool CanFail(const Node& node);

// Readies the tree for running. It must not change afterwards.
void Complete(Node& node);

}  // namespace skipstone::filter
