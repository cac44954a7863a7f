// The steps by which one stage of a query is run.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/bind/bound_query.h"
#include "graph/run/chunk.h"
#include "graph/run/variable_reader.h"

namespace skipstone::graph {

class Producer;

// One leg of a hop, from the nodes of one table.
struct Way {
  int from = 0;
  const Adjacency* adjacency = nullptr;
  ElementId first_node = 0;  // Of the tables that it leads to, and through.
  ElementId first_edge = 0;
  bool skips_loops = false;
};

// A step makes rows from those that it is given, tests them, and computes more of their variables.
struct Step {
  enum class Kind : uint8_t {
    kStart,     // Pairs each row with each candidate for `to`.
    kSeek,      // The same, with the nodes that `lookup` names for the row.
    kExpand,    // Follows `hop` from `from`, and binds `to`.
    kClose,     // The same, where `to` is bound already.
    kJoin,      // Pairs each row with those of StagePlan::joined that have the same `from`.
    kUnwind,    // Binds `to` to each item of the list of `action`.
    kOptional,  // Runs `branch`, and keeps with nulls the rows for which it gives none.
    kPass,
  };

  // Those that `from` and `to` can be of, in a hop.
  const std::vector<int>& from_tables() const { return hop->tables[is_reversed ? 1 : 0]; }
  const std::vector<int>& to_tables() const { return hop->tables[is_reversed ? 0 : 1]; }
  Direction direction() const { return is_reversed ? Reversed(hop->direction) : hop->direction; }

  Kind kind = Kind::kStart;
  int from = -1;
  int to = -1;
  const Hop* hop = nullptr;
  bool is_reversed = false;  // It goes from the hop's right to its left.
  std::vector<Way> ways;
  const KeyLookup* lookup = nullptr;
  const Action* action = nullptr;
  std::vector<Step> branch;
  double estimated_reached = 0;
  double estimated_rows = 0;

  std::vector<int> binds;   // The variables that it gives values.
  std::vector<int> used;    // The relationships and trails that it must not use again.
  bool only_ends = false;   // One path to each end serves as well as all of them.
  std::vector<int> tested;  // The variables whose readers' filters it applies.
  std::vector<const Value*> conditions;
  std::vector<const Assignment*> computed;
  std::vector<int> made;  // The variables that those and later steps need.
  std::vector<int> kept;  // Those that later steps need.

  std::shared_ptr<const Producer> producer;  // Once it is about to run.
};

// What is known of the elements of one variable.
struct ElementPlan {
  const std::vector<ElementId>* candidates() const { return by_key ? &*by_key : selected; }

  // The conditions on it alone: those that its reader's filter stands for, and the others.
  std::vector<const Condition*> lowered;
  std::vector<const Condition*> others;
  std::optional<std::vector<ElementId>> by_key;      // If set, no others can match. They ascend.
  const std::vector<ElementId>* selected = nullptr;  // Once its reader has applied the filter.
  std::vector<ElementId> sample;                     // Of its values in the rows, if it is known.

  std::vector<const Variable*> properties;  // That are read of it.
  int read_at_end = 0;                      // How many of them the stage's ending reads.
  std::shared_ptr<VariableReader> reader;   // Null if nothing is read of it, and it has no filter.
  bool shares_reader = false;               // With an earlier stage.
  // The step at which the reader is first asked for anything, where the number of steps stands for
  // the ending, and the estimate of the rows that it is asked for.
  std::optional<size_t> first_request;
  double estimated_rows = 0;
};

// What a stage is told of its surroundings.
struct StageSetting {
  double rows = 1;                // That it is given.
  std::vector<int> variables;     // That those have, ascending.
  const Chunk* some = nullptr;    // Of the rows, if they have been made.
  bool is_ordered = false;        // Their order means something.
  std::span<const int> last_use;  // By variable: the last stage that needs it.
  // By variable: the reader that an earlier stage had for it. The plan's own are added.
  std::span<std::shared_ptr<VariableReader>> readers;
};

// REQUIRES: the query and the sources outlive it.
struct StagePlan {
  const Variable& variable(int number) const { return query.variables[number]; }
  Operation& operation() const { return sources.operation; }
  Chunk NewChunk(int64_t rows) const { return {rows, query.variables.size()}; }
  // How many elements its tables have.
  int64_t SizeOf(const std::vector<int>& tables) const;

  const BoundQuery& query;
  const Stage& stage;
  const QuerySources& sources;
  std::vector<ElementPlan> elements;  // By variable.
  std::vector<Step> steps;
  // The stage's rows, if its steps start from one empty row instead, and join them later.
  std::optional<Chunk> joined;
  std::map<int, std::vector<Step>> subqueries;  // By variable.
  std::vector<int> carried;   // What later stages need, beside the columns of the ending.
  double estimated_rows = 0;  // That reach the ending.
  // Finding a row twice would not change the result.
  bool repeats_are_idle = false;
  // The rows must reach the ending in the order in which they come.
  bool is_ordered = false;
};

// It tests the filters of the tables that are small beside the work to come.
Result<StagePlan> PlanStage(const BoundQuery& query, size_t stage, const QuerySources& sources,
                            const StageSetting& setting);

// For StageSetting::last_use.
std::vector<int> LastUses(const BoundQuery& query);

// Only the legs that leave from `from` and reach `to`, unless those are null.
std::vector<Way> WaysOf(const StagePlan& plan, const Hop& hop, Direction direction,
                        const std::vector<int>* from = nullptr,
                        const std::vector<int>* to = nullptr);

// Whether the step tests the variable's filter on its whole tables.
bool Selects(const StagePlan& plan, const Step& step, int variable);

}  // namespace skipstone::graph
