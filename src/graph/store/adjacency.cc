#include "graph/store/adjacency.h"

#include <algorithm>
#include <numeric>

namespace skipstone::graph {
namespace {

constexpr int64_t kEdgesPerPart = 1 << 18;
constexpr int64_t kEdgesPerPoll = 1 << 20;

// Calls visit(edge) for the edges that leave the nodes in [first, last).
template <typename Id, typename Visit>
Status EachEdge(std::span<const Id> from, std::span<const Id> to, Id first, Id last,
                Operation& operation, const Visit& visit) {
  for (Id edge = 0; edge < from.size(); ++edge) {
    if (edge % kEdgesPerPoll == 0) ARROW_RETURN_NOT_OK(operation.Poll());
    if (from[edge] - first < last - first && to[edge] != NeighbourLists<Id>::kNone) visit(edge);
  }
  return Status::OK();
}

}  // namespace

// Each thread owns a range of nodes and reads all the edges, so none writes where another does.
template <typename Id>
Result<NeighbourLists<Id>> NeighbourLists<Id>::Build(int64_t nodes, std::span<const Id> from,
                                                     std::span<const Id> to, Operation& operation) {
  const int64_t parts = std::clamp<int64_t>(std::ssize(from) / kEdgesPerPart, 1,
                                            std::max(1, operation.runtime().cpu.size() / 2));
  const auto each_range = [&](const auto& work) {
    return operation.ParallelFor(runtime::Pool::kCpu, parts, parts, [&](int64_t part) {
      return work(static_cast<Id>(nodes * part / parts),
                  static_cast<Id>(nodes * (part + 1) / parts));
    });
  };
  NeighbourLists built;
  std::vector<Id>& offsets = built.offsets_;
  offsets.resize(nodes + 1);
  ARROW_RETURN_NOT_OK(each_range([&](Id first, Id last) {
    return EachEdge(from, to, first, last, operation, [&](Id edge) { ++offsets[from[edge] + 1]; });
  }));
  // offsets[n + 1] becomes where node n's list begins, and filling the list moves it to its end.
  built.neighbours_.resize(std::reduce(offsets.begin(), offsets.end()));
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), Id{0});
  ARROW_RETURN_NOT_OK(each_range([&](Id first, Id last) {
    return EachEdge(from, to, first, last, operation, [&](Id edge) {
      built.neighbours_[offsets[from[edge] + 1]++] = {to[edge], edge};
    });
  }));

  const int64_t blocks = std::max<int64_t>(1, built.num_edges() / kEdgesPerPart);
  ARROW_RETURN_NOT_OK(operation.ParallelFor(runtime::Pool::kCpu, blocks, 0, [&](int64_t block) {
    const int64_t step = (nodes / blocks) + 1;
    for (int64_t node = step * block; node < std::min(nodes, step * (block + 1)); ++node) {
      const std::span list(built.neighbours_.data() + offsets[node],
                           built.neighbours_.data() + offsets[node + 1]);
      if (!std::ranges::is_sorted(list, {}, &Neighbour::node)) {
        std::ranges::sort(list, {}, &Neighbour::node);
      }
    }
    return Status::OK();
  }));
  return built;
}

template class NeighbourLists<uint32_t>;
template class NeighbourLists<uint64_t>;

int64_t Adjacency::TotalDegree(std::span<const ElementId> nodes, int table) const {
  return Visit([&](const auto& lists) {
    int64_t total = 0;
    for (const ElementId node : nodes) {
      if (TableOf(node) == table) total += std::ssize(lists.Of(NumberOf(node)));
    }
    return total;
  });
}

int64_t Adjacency::num_edges() const {
  return Visit([](const auto& lists) { return lists.num_edges(); });
}

}  // namespace skipstone::graph
