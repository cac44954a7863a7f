// The part of a step that walks the adjacency: from rows to more rows, a chunk at a time.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/cypher/bind_pattern.h"
#include "graph/plan/match_plan.h"

namespace skipstone::graph {

using ChunkSink = std::function<Status(MatchChunk&)>;

// Immutable once made, so threads may share it. REQUIRES: the plan outlives it.
class Extender {
 public:
  // Finds the candidates of a start, and the relationships that a path may use.
  static Result<Extender> Make(MatchPlan& plan, const MatchStep& step, Operation& operation);

  // How many rows it makes of `in`: at most, or for a path only roughly.
  double Reach(const MatchChunk& in) const;

  // The work on `in` is divided into this many units, in order.
  int64_t Units(const MatchChunk& in) const;
  // Does the units from `begin` to `end`, and gives `sink` at most `chunk_rows` rows at a time.
  // `poll` is called now and then while there is nothing to give.
  Status Extend(const MatchChunk& in, int64_t begin, int64_t end, int64_t chunk_rows,
                const ChunkSink& sink, const std::function<Status()>& poll) const;

 private:
  class Output;
  class PathWalker;
  struct Way {
    const Adjacency* adjacency;
    bool skips_loops;
  };
  // What a path can do from the nodes that it reaches after so many hops.
  struct Level {
    std::vector<Way> ways;
    bool may_end = false;
  };

  Extender(const MatchPlan& plan, const MatchStep& step) : plan_(&plan), step_(&step) {}
  bool is_path() const {
    return step_->hop != nullptr && plan_->query.variables[step_->hop->edge].is_path;
  }
  Status FindUsableEdges(Operation& operation);

  Status Pair(int64_t begin, int64_t end, Output& out) const;
  template <typename Lists>
  Status Hop(const Lists& lists, bool skips_loops, const MatchChunk& in, int64_t first_unit,
             int64_t end_unit, Output& out) const;

  const MatchPlan* plan_;
  const MatchStep* step_;
  const std::vector<ElementId>* candidates_ = nullptr;  // Null: every node.
  int64_t num_candidates_ = 0;
  std::vector<Level> levels_;
  std::vector<bool> usable_edges_;  // Empty: all.
};

}  // namespace skipstone::graph
