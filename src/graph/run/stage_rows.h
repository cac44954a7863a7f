// The rows between two stages. The sinks of ops/ group or sort them, and then hold them.
#pragma once

#include <memory>
#include <vector>

#include "graph/plan/stage_plan.h"
#include "ops/grouper.h"
#include "ops/sorter.h"

namespace skipstone::graph {

// The ending of one stage, with a sink for each worker. REQUIRES: the query outlives it.
class StageSink {
 public:
  explicit StageSink(const StagePlan& plan);

  // Whether it wants more.
  Result<bool> Add(const StagePlan& plan, int worker, Chunk& chunk);
  Status Finish();

  // Those that the next stage gets.
  const std::vector<int>& variables() const { return variables_; }
  int64_t size() const { return size_; }
  // Threads may call it at once. REQUIRES: it is finished.
  Result<Chunk> Read(int64_t begin, int64_t end) const;

 private:
  std::unique_ptr<ops::Sink> NewSink() const;

  const BoundQuery& query_;
  const Ending& ending_;
  Operation& operation_;
  ops::Grouping grouping_;
  ops::Ordering ordering_;
  std::vector<int> variables_;
  std::vector<std::unique_ptr<ops::Sink>> sinks_;
  int64_t size_ = 0;
};

// What a stage starts from: one empty row, or the rows of some sinks, one after the other.
struct StageRows {
  int64_t size() const;
  // At most `most` of them.
  Result<Chunk> Read(int64_t begin, int64_t most) const;

  size_t num_variables = 0;
  std::vector<std::unique_ptr<StageSink>> sinks;
};

}  // namespace skipstone::graph
