// Runs the steps of a plan, and hands over the matches in chunks.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "graph/run/extend.h"

namespace skipstone::graph {

// While the rows are few, one thread does a whole step at a time, so that each variable's
// properties take one request whose size is known. From the first step that would make many rows,
// all threads push their share through the remaining steps, and hold one chunk for each step.
class PatternMatcher {
 public:
  // It is called by one thread at a time for each `worker`, which is below the number of threads.
  // It returns whether it wants more.
  using Sink = std::function<Result<bool>(int worker, MatchChunk& chunk)>;

  // `may_stop_early` says that the sink might want only a few of the matches.
  PatternMatcher(MatchPlan& plan, bool may_stop_early, Operation& operation);

  Status Run(const Sink& sink);

  int64_t rows_reached(size_t step) const { return counts_[step].reached; }
  int64_t rows_kept(size_t step) const { return counts_[step].kept; }

 private:
  struct Counts {
    std::atomic<int64_t> reached = 0;
    std::atomic<int64_t> kept = 0;
  };

  Status Prepare(size_t step);
  // Unset if the step makes too many rows to hold.
  Result<std::optional<MatchChunk>> ExtendWhole(size_t step, const MatchChunk& in, double reach);
  Status Narrow(size_t step, MatchChunk& chunk);
  Status Stream(size_t first, const MatchChunk& in, double reach, const Sink& sink);
  Status Push(size_t step, const MatchChunk& in, int64_t begin, int64_t end, int worker,
              const Sink& sink);
  Status Poll();

  MatchPlan& plan_;
  bool may_stop_early_;
  Operation& operation_;
  std::vector<Extender> extenders_;
  std::vector<Counts> counts_;
  int64_t largest_chunk_;
  int64_t chunk_rows_ = 0;
  std::atomic<bool> stopped_ = false;
};

// Whether the step tests the variable's filter on its whole table.
bool Selects(const MatchPlan& plan, const MatchStep& step, int variable);
// For each variable, the step at which its reader is first asked for anything. steps.size() stands
// for RETURN.
std::vector<size_t> FirstRequests(const MatchPlan& plan);
// The planner's estimate of the rows at such a step, and about how many requests they come in.
double EstimatedRowsAt(const MatchPlan& plan, size_t step);
double RequestsFor(double rows);

}  // namespace skipstone::graph
