// Runs the steps of a stage, and hands over its rows in chunks.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "graph/run/producer.h"
#include "graph/run/stage_rows.h"

namespace skipstone::graph {

// Stands for a stop that is no failure. Whoever asks for it knows it by a flag of their own.
Status Stopped();

// About how many requests so many rows come in.
double RequestsFor(double rows);

// Passes the rows through the steps of a branch, on this thread. REQUIRES: they are prepared.
Status PushAll(std::span<const Step> steps, Chunk& in, const Flow& flow, const ChunkSink& sink);

// Gives each step of the plan's subqueries its producer.
Status PrepareSubqueries(StagePlan& plan);

// While the rows are few, one thread does a whole step at a time, so that each variable's
// properties take one request whose size is known. From the first step that would make many rows,
// all threads push their share through the remaining steps, and hold one chunk for each step.
class Pipeline {
 public:
  // It is called by one thread at a time for each `worker`, which is below the number of threads.
  // It returns whether it wants more.
  using Sink = std::function<Result<bool>(int worker, Chunk& chunk)>;

  explicit Pipeline(StagePlan& plan);

  // `whole` is all of the rows, if they are few enough to have been read at once.
  Status Run(const StageRows& rows, std::optional<Chunk> whole, const Sink& sink);

  int64_t rows_reached(size_t step) const { return counts_[step].reached; }
  int64_t rows_kept(size_t step) const { return counts_[step].kept; }

 private:
  struct Counts {
    std::atomic<int64_t> reached = 0;
    std::atomic<int64_t> kept = 0;
  };
  // Does one share of the work, and hands what comes of it to a sink.
  using Share = std::function<Status(int64_t share, const Flow& flow, const ChunkSink& sink)>;

  // Unset if the step makes too many rows to hold.
  Result<std::optional<Chunk>> ProduceWhole(size_t step, const Chunk& in, double reach);
  Status Count(size_t step, Chunk& chunk);
  // Readies the steps from `first` on for threads. True if any of them will take from files.
  Result<bool> PrepareToStream(size_t first, double reach, double estimate);
  Status Stream(size_t first, const Chunk& in, double reach, const Sink& sink);
  Status StreamAll(const StageRows& rows, const Sink& sink);
  Status RunShares(int64_t shares, bool takes, const Share& run, const Sink& sink);
  Status Push(size_t step, const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
              const ChunkSink& sink);
  Status PushWhole(size_t step, Chunk& in, const Flow& flow, const ChunkSink& sink);
  Status Poll();

  StagePlan& plan_;
  Operation& operation_;
  bool may_stop_early_;
  int threads_;
  std::vector<Counts> counts_;
  int64_t largest_chunk_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace skipstone::graph
