#include "graph/run/producer.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

namespace skipstone::graph {

RowMaker::RowMaker(const Step& step, const Chunk& in, const Flow& flow, const ChunkSink& sink)
    : capacity(flow.chunk_rows),
      parents(capacity),
      nodes(capacity),
      edges(step.hop != nullptr && !step.hop->count.varies ? capacity : 0),
      step_(step),
      in_(in),
      sink_(sink),
      has_trails_(step.hop != nullptr && std::ranges::binary_search(step.made, step.hop->trail)) {
  std::ranges::set_difference(step.made, step.binds, std::back_inserter(copied_));
}

Status RowMaker::AddPath(int64_t parent, std::span<const ElementId> path) {
  if (!has_trails_) return Add(parent, path.back());
  if (step_.is_reversed) {
    trail_ids_.insert(trail_ids_.end(), path.rbegin() + 1, path.rend());
  } else {
    trail_ids_.insert(trail_ids_.end(), path.begin() + 1, path.end());
  }
  trails_.Cut(std::ssize(trail_ids_));
  ARROW_RETURN_NOT_OK(Add(parent, path.back()));
  return std::ssize(trail_ids_) > kLargeChunk ? Flush() : Status::OK();
}

Status RowMaker::Flush() {
  if (size == 0) return Status::OK();
  Chunk chunk(size, in_.ids.size());
  ARROW_RETURN_NOT_OK(chunk.Fill(in_, std::span(parents).first(size), copied_));
  for (const int variable : step_.binds) {
    if (!std::ranges::binary_search(step_.made, variable)) continue;
    if (has_trails_ && variable == step_.hop->trail) {
      ARROW_ASSIGN_OR_RAISE(expr::Vector trails,
                            trails_.Finish(VectorOfIds(std::exchange(trail_ids_, {}))));
      chunk.SetValues(variable, std::move(trails));
    } else {
      const std::vector<ElementId>& ids = variable == step_.to ? nodes : edges;
      chunk.ids[variable].assign(ids.begin(), ids.begin() + size);
    }
  }
  size = 0;
  return sink_(chunk);
}

UsedEdges::UsedEdges(const Step& step, const Chunk& in) {
  for (const int variable : step.used) {
    if (in.ids[variable].empty()) {
      trails_.emplace_back(in.values[variable]);
    } else {
      columns_.push_back(in.ids[variable].data());
    }
  }
}

bool UsedEdges::IsInTrails(int64_t row, ElementId edge) const {
  return std::ranges::any_of(trails_, [&](const ListColumn& trail) {
    return std::ranges::count(trail.Ids(row), edge) > 0;
  });
}

}  // namespace skipstone::graph
