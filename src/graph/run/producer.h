// The part of a step that makes rows from rows, a chunk at a time. Each kind has a file.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "graph/plan/stage_plan.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {

// A chunk of the first size stays in the cache. The second spreads the cost of a take.
inline constexpr int64_t kSmallChunk = 2048;
inline constexpr int64_t kLargeChunk = 64 << 10;

struct Flow {
  const StagePlan& plan;
  int64_t chunk_rows;            // The most that are handed on at a time.
  std::function<Status()> poll;  // To be called now and then.
};

// Immutable, so threads may share it. REQUIRES: the plan and the step outlive it.
class Producer {
 public:
  virtual ~Producer() = default;

  // Roughly how many rows it makes of `in`.
  virtual double Reach(const Chunk& in) const { return static_cast<double>(in.size); }
  // The work on `in` is divided into this many units, in order.
  virtual int64_t Units(const Chunk& in) const { return in.size; }
  // Does the units from `begin` to `end`. The rows have the variables of Step::made.
  virtual Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                         const ChunkSink& sink) const = 0;
};

using ProducerPtr = std::shared_ptr<const Producer>;

// These may read, and are for one thread.
Result<ProducerPtr> MakeStart(StagePlan& plan, const Step& step);
ProducerPtr MakeSeek(const Step& step);
ProducerPtr MakeHop(const Step& step);
Result<ProducerPtr> MakeWalk(StagePlan& plan, const Step& step);
Result<ProducerPtr> MakeSearch(StagePlan& plan, const Step& step);
ProducerPtr MakeJoin(const StagePlan& plan, const Step& step);
ProducerPtr MakeUnwind(const Step& step);
ProducerPtr MakeOptional(const Step& step);
ProducerPtr MakePass();

// Gathers what is new in each row of a pattern, and copies the rest from its parent when a chunk is
// full.
class RowMaker {
 public:
  RowMaker(const Step& step, const Chunk& in, const Flow& flow, const ChunkSink& sink);

  Status Add(int64_t parent, ElementId node) {
    parents[size] = static_cast<uint32_t>(parent);
    nodes[size] = node;
    return ++size == capacity ? Flush() : Status::OK();
  }
  // A path from the step's `from`: a node, and then a relationship and a node for each hop.
  Status AddPath(int64_t parent, std::span<const ElementId> path);
  Status Flush();
  bool has_trails() const { return has_trails_; }

  const int64_t capacity;
  int64_t size = 0;
  std::vector<uint32_t> parents;
  std::vector<ElementId> nodes;
  std::vector<ElementId> edges;  // Of a single hop.

 private:
  const Step& step_;
  const Chunk& in_;
  const ChunkSink& sink_;
  std::vector<int> copied_;
  bool has_trails_;
  std::vector<ElementId> trail_ids_;
  ListCutter trails_;
};

// The relationships that earlier hops of the MATCH have used.
class UsedEdges {
 public:
  UsedEdges(const Step& step, const Chunk& in);

  bool empty() const { return columns_.empty() && trails_.empty(); }
  bool Has(int64_t row, ElementId edge) const {
    bool found = false;
    for (const ElementId* const column : columns_) found |= column[row] == edge;
    return found || (!trails_.empty() && IsInTrails(row, edge));
  }

 private:
  bool IsInTrails(int64_t row, ElementId edge) const;

  std::vector<const ElementId*> columns_;
  std::vector<ListColumn> trails_;
};

}  // namespace skipstone::graph
