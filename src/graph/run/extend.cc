#include "graph/run/extend.h"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <utility>

namespace skipstone::graph {
namespace {

constexpr int64_t kPrefetchRows = 8;
constexpr int64_t kVisitsPerPoll = 1 << 16;
// A unit of a hop is this part of one row's list, so that threads can share a hub.
constexpr int64_t kSlicesPerRow = 256;

// Slices `begin` to `end` of the list. Either may lie outside it.
template <typename Neighbour>
std::span<const Neighbour> Slices(std::span<const Neighbour> list, int64_t begin, int64_t end) {
  const auto at = [&](int64_t slice) {
    return list.begin() +
           (std::ssize(list) * std::clamp<int64_t>(slice, 0, kSlicesPerRow) / kSlicesPerRow);
  };
  return {at(begin), at(end)};
}

// Rules out most nodes that are not in one list, at the cost of testing one bit.
class NeighbourSketch {
 public:
  // Worth its making only if many rows in a run ask about `node`.
  static constexpr int64_t kShortestRun = 8;

  template <typename Neighbour>
  void Describe(ElementId node, std::span<const Neighbour> list) {
    if (node == node_ || list.size() > kBits / 4) return;
    node_ = node;
    bits_.reset();
    for (const Neighbour& next : list) bits_[next.node % kBits] = true;
  }
  bool RulesOut(ElementId node, ElementId target) const {
    return node == node_ && !bits_[target % kBits];
  }

 private:
  static constexpr size_t kBits = 4096;

  ElementId node_ = kNoElement;
  std::bitset<kBits> bits_;
};

}  // namespace

// Gathers what is new in each row, and copies the rest from its parent when a chunk is full.
class Extender::Output {
 public:
  Output(const MatchStep& step, const MatchChunk& in, int64_t capacity, const ChunkSink& sink)
      : capacity(capacity),
        parents(capacity),
        nodes(capacity),
        edges(capacity * step.edge_columns.size()),
        step_(step),
        in_(in),
        sink_(sink) {}

  Status Flush() {
    if (size == 0) return Status::OK();
    MatchChunk chunk{size, std::vector<std::vector<ElementId>>(in_.ids.size())};
    const std::vector<int>& own = step_.edge_columns;
    for (const int column : step_.made) {
      if (const auto edge = std::ranges::find(own, column); edge != own.end()) {
        const auto first = edges.begin() + ((edge - own.begin()) * capacity);
        chunk.ids[column].assign(first, first + size);
      } else if (column == step_.to) {
        chunk.ids[column].assign(nodes.begin(), nodes.begin() + size);
      } else {
        chunk.ids[column] = Pick(in_.ids[column], std::span(parents).first(size));
      }
    }
    size = 0;
    return sink_(chunk);
  }

  const int64_t capacity;
  int64_t size = 0;
  std::vector<uint32_t> parents;
  std::vector<ElementId> nodes;
  std::vector<ElementId> edges;  // `capacity` for each of the step's edge columns.

 private:
  const MatchStep& step_;
  const MatchChunk& in_;
  const ChunkSink& sink_;
};

// Depth first, so that however many paths there are, it holds one.
class Extender::PathWalker {
 public:
  PathWalker(const Extender& owner, Output& out, const std::function<Status()>& poll)
      : owner_(owner), step_(*owner.step_), out_(out), poll_(poll) {}

  Status WalkFrom(const MatchChunk& in, int64_t row) {
    row_ = row;
    target_ = step_.kind == MatchStep::Kind::kClose ? in.ids[step_.to][row] : kNoElement;
    used_.clear();
    for (const int column : step_.used_edges) used_.push_back(in.ids[column][row]);
    return Visit(in.ids[step_.from][row], 0);
  }

 private:
  Status Visit(ElementId node, size_t depth) {
    if (++visits_ % kVisitsPerPoll == 0) ARROW_RETURN_NOT_OK(poll_());
    const Level& level = owner_.levels_[depth];
    if (level.may_end && (target_ == kNoElement || target_ == node)) {
      ARROW_RETURN_NOT_OK(Emit(node, depth));
    }
    for (const Way& way : level.ways) {
      ARROW_RETURN_NOT_OK(way.adjacency->Visit([&](const auto& lists) {
        return Follow(lists.Of(node), way.skips_loops ? node : kNoElement, depth);
      }));
    }
    return Status::OK();
  }

  template <typename Neighbour>
  Status Follow(std::span<const Neighbour> list, ElementId loop, size_t depth) {
    for (const Neighbour& next : list) {
      if (next.node == loop) continue;
      if (!owner_.usable_edges_.empty() && !owner_.usable_edges_[next.edge]) continue;
      if (std::ranges::find(used_, next.edge) != used_.end()) continue;
      used_.push_back(next.edge);
      ARROW_RETURN_NOT_OK(Visit(next.node, depth + 1));
      used_.pop_back();
    }
    return Status::OK();
  }

  Status Emit(ElementId node, size_t depth) {
    out_.parents[out_.size] = row_;
    out_.nodes[out_.size] = node;
    for (size_t i = 0; i < step_.edge_columns.size(); ++i) {
      out_.edges[(i * out_.capacity) + out_.size] =
          i < depth ? used_[used_.size() - depth + i] : kNoElement;
    }
    return ++out_.size == out_.capacity ? out_.Flush() : Status::OK();
  }

  const Extender& owner_;
  const MatchStep& step_;
  Output& out_;
  const std::function<Status()>& poll_;
  int64_t row_ = 0;
  ElementId target_ = kNoElement;
  std::vector<ElementId> used_;  // By earlier hops, and then by this path.
  int64_t visits_ = 0;
};

Result<Extender> Extender::Make(MatchPlan& plan, const MatchStep& step, Operation& operation) {
  Extender extender(plan, step);
  if (step.kind == MatchStep::Kind::kStart) {
    VariablePlan& known = plan.variables[step.to];
    if (known.candidates() == nullptr && !known.lowered.empty()) {
      ARROW_ASSIGN_OR_RAISE(known.selected, plan.readers[step.to]->Select(operation));
    }
    extender.candidates_ = known.candidates();
    extender.num_candidates_ = known.candidates() != nullptr ? std::ssize(*known.candidates())
                                                             : plan.LoadedOf(step.to).size;
    return extender;
  }
  const PatternHop& hop = *step.hop;
  const GraphTable& edges = plan.TableOf(hop.edge);
  int nodes = plan.query.variables[step.from].table;
  for (int depth = 0; depth <= hop.max_hops; ++depth) {
    Level& level = extender.levels_.emplace_back();
    level.may_end = depth >= hop.min_hops && nodes == plan.query.variables[step.to].table;
    if (depth == hop.max_hops) break;
    for (const Leg leg : LegsFrom(edges, nodes, step.direction)) {
      level.ways.push_back({&plan.LoadedOf(hop.edge).from_end[leg.from_end], leg.skips_loops});
      nodes = edges.ends[1 - leg.from_end];
    }
  }
  if (extender.is_path()) ARROW_RETURN_NOT_OK(extender.FindUsableEdges(operation));
  return extender;
}

Status Extender::FindUsableEdges(Operation& operation) {
  const int variable = step_->hop->edge;
  const VariablePlan& known = plan_->variables[variable];
  if (known.lowered.empty() && known.others.empty()) return Status::OK();
  usable_edges_.resize(plan_->LoadedOf(variable).size);
  const std::vector<ElementId>* selected = nullptr;
  if (!known.lowered.empty()) {
    ARROW_ASSIGN_OR_RAISE(selected, plan_->readers[variable]->Select(operation));
  }
  const int64_t count = selected != nullptr ? std::ssize(*selected) : std::ssize(usable_edges_);
  for (int64_t begin = 0; begin < count; begin += scan::RowStore::kChunkRows) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    const int64_t end = std::min(count, begin + scan::RowStore::kChunkRows);
    MatchChunk chunk{end - begin, std::vector<std::vector<ElementId>>(plan_->num_columns)};
    chunk.ids[variable] = selected != nullptr
                              ? std::vector(selected->begin() + begin, selected->begin() + end)
                              : Sequence<ElementId>(begin, end);
    ChunkEvaluator evaluator(chunk, plan_->readers, operation);
    for (const CypherExpression* condition : known.others) {
      ARROW_RETURN_NOT_OK(evaluator.KeepWhere(*condition));
    }
    for (const ElementId edge : chunk.ids[variable]) usable_edges_[edge] = true;
  }
  return Status::OK();
}

double Extender::Reach(const MatchChunk& in) const {
  if (step_->kind == MatchStep::Kind::kStart) return static_cast<double>(Units(in));
  if (step_->kind == MatchStep::Kind::kClose) return static_cast<double>(in.size);
  int64_t first_hops = 0;
  for (const Way& way : levels_[0].ways)
    first_hops += way.adjacency->TotalDegree(in.ids[step_->from]);
  double reach = levels_[0].may_end ? static_cast<double>(in.size) : 0;
  auto paths = static_cast<double>(first_hops);
  for (const Level& level : std::span(levels_).subspan(1)) {
    if (level.may_end) reach += paths;
    double degree = 0;
    for (const Way& way : level.ways) degree += way.adjacency->average_degree();
    paths = std::min(paths * degree, 1e18);
  }
  return reach;
}

int64_t Extender::Units(const MatchChunk& in) const {
  if (step_->kind == MatchStep::Kind::kStart) return in.size * num_candidates_;
  return in.size * (is_path() ? 1 : kSlicesPerRow);
}

Status Extender::Extend(const MatchChunk& in, int64_t begin, int64_t end, int64_t chunk_rows,
                        const ChunkSink& sink, const std::function<Status()>& poll) const {
  Output out(*step_, in, chunk_rows, sink);
  if (step_->kind == MatchStep::Kind::kStart) {
    ARROW_RETURN_NOT_OK(Pair(begin, end, out));
  } else if (is_path()) {
    PathWalker walker(*this, out, poll);
    for (int64_t row = begin; row < end; ++row) ARROW_RETURN_NOT_OK(walker.WalkFrom(in, row));
  } else {
    for (const Way& way : levels_[0].ways) {
      ARROW_RETURN_NOT_OK(way.adjacency->Visit(
          [&](const auto& lists) { return Hop(lists, way.skips_loops, in, begin, end, out); }));
    }
  }
  return out.Flush();
}

Status Extender::Pair(int64_t begin, int64_t end, Output& out) const {
  while (begin < end) {
    const int64_t first = begin % num_candidates_;
    const int64_t count = std::min({end - begin, num_candidates_ - first, out.capacity - out.size});
    std::fill_n(out.parents.begin() + out.size, count, begin / num_candidates_);
    const auto nodes = out.nodes.begin() + out.size;
    if (candidates_ != nullptr) {
      std::copy_n(candidates_->begin() + first, count, nodes);
    } else {
      std::iota(nodes, nodes + count, static_cast<ElementId>(first));
    }
    begin += count;
    out.size += count;
    if (out.size == out.capacity) ARROW_RETURN_NOT_OK(out.Flush());
  }
  return Status::OK();
}

template <typename Lists>
Status Extender::Hop(const Lists& lists, bool skips_loops, const MatchChunk& in, int64_t first_unit,
                     int64_t end_unit, Output& out) const {
  const int64_t begin = first_unit / kSlicesPerRow;
  const int64_t end = (end_unit + kSlicesPerRow - 1) / kSlicesPerRow;
  const ElementId* const from = in.ids[step_->from].data();
  const ElementId* const to =
      step_->kind == MatchStep::Kind::kClose ? in.ids[step_->to].data() : nullptr;
  std::vector<const ElementId*> used;
  used.reserve(step_->used_edges.size());
  for (const int column : step_->used_edges) used.push_back(in.ids[column].data());
  uint32_t* const parents = out.parents.data();
  ElementId* const nodes = out.nodes.data();
  ElementId* const edges = out.edges.data();
  const int64_t capacity = out.capacity;
  int64_t size = out.size;
  NeighbourSketch sketch;
  for (int64_t row = begin; row < end; ++row) {
    if (to != nullptr) {
      if (sketch.RulesOut(from[row], to[row])) continue;
      const int64_t ahead = row + NeighbourSketch::kShortestRun;
      if (ahead < end && from[ahead] == from[row]) sketch.Describe(from[row], lists.Of(from[row]));
    }
    if (row + (2 * kPrefetchRows) < end) {
      lists.PrefetchOffset(from[row + (2 * kPrefetchRows)]);
      lists.PrefetchList(from[row + kPrefetchRows]);
    }
    const ElementId node = from[row];
    const ElementId loop = skips_loops ? node : kNoElement;
    auto list = to != nullptr ? lists.Between(node, to[row]) : lists.Of(node);
    if (row == begin || row + 1 == end) {
      list = Slices(list, first_unit - (row * kSlicesPerRow), end_unit - (row * kSlicesPerRow));
    }
    for (const auto next : list) {
      bool allowed = next.node != loop;
      for (const ElementId* const column : used) allowed &= column[row] != next.edge;
      parents[size] = row;
      nodes[size] = next.node;
      edges[size] = next.edge;
      size += allowed ? 1 : 0;
      if (size == capacity) [[unlikely]] {
        out.size = std::exchange(size, 0);
        ARROW_RETURN_NOT_OK(out.Flush());
      }
    }
  }
  out.size = size;
  return Status::OK();
}

}  // namespace skipstone::graph
