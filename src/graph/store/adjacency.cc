#include "graph/store/adjacency.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "scan/row_id_set.h"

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
  built.num_nodes_ = nodes;
  built.num_edges_ = std::ssize(built.neighbours_);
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

template <typename Id>
struct NeighbourLists<Id>::Saved {
  std::span<const Neighbour> Of(ElementId node) const {
    if (node + 1 >= offsets.size<Id>()) return {};
    const std::span<const Id> ends = offsets.Read<Id>(node, 2);
    if (ends.empty()) return {};
    return neighbours.Read<Neighbour>(ends[0], uint64_t{ends[1]} - ends[0]);
  }

  const index::Section& offsets;
  const index::Section& neighbours;
  scan::RowIdSet extended;  // The nodes whose lists are held.
};

template <typename Id>
Result<NeighbourLists<Id>> NeighbourLists<Id>::Adopt(const index::Section& offsets,
                                                     index::Section& neighbours,
                                                     std::array<uint64_t, 2> ends, uint64_t rows,
                                                     int64_t nodes) {
  if (offsets.size<Id>() != ends[0] + 1 || neighbours.size<Neighbour>() > rows) {
    return Corrupt("its lists are damaged");
  }
  neighbours.Require([targets = ends[1], rows](std::span<const uint8_t> block) {
    Neighbour most;
    for (const Neighbour next : std::span(reinterpret_cast<const Neighbour*>(block.data()),
                                          block.size() / sizeof(Neighbour))) {
      most = {std::max(most.node, next.node), std::max(most.edge, next.edge)};
    }
    return most.node < targets && most.edge < rows;
  });
  NeighbourLists adopted;
  adopted.num_nodes_ = nodes;
  adopted.num_edges_ = static_cast<int64_t>(neighbours.size<Neighbour>());
  adopted.greatest_ = {static_cast<Id>(std::max<uint64_t>(ends[1], 1) - 1),
                       static_cast<Id>(std::max<uint64_t>(rows, 1) - 1)};
  adopted.saved_ = std::make_shared<Saved>(Saved{offsets, neighbours, {}});
  return adopted;
}

template <typename Id>
auto NeighbourLists<Id>::OfSaved(ElementId node) const -> std::span<const Neighbour> {
  const int64_t list = saved_->extended.Rank(static_cast<int64_t>(node));
  return list == scan::RowIdSet::kAbsent ? saved_->Of(node) : Held(list);
}

template <typename Id>
Status NeighbourLists<Id>::Extend(std::span<const Id> from, std::span<const Id> to, int64_t first,
                                  ops::Allowance& allowance, Operation& operation) {
  ops::Allowance scratch = allowance.Another();
  ARROW_RETURN_NOT_OK(
      scratch.Hold(std::ssize(from) * int64_t{(2 * sizeof(int64_t)) + (4 * sizeof(Id))}));
  std::vector<int64_t> nodes;
  std::ranges::copy_if(from, std::back_inserter(nodes), [](Id node) { return node != kNone; });
  const std::span<const int64_t> piece = nodes;
  scan::RowIdSet extended({&piece, 1});
  nodes = extended.Members();
  std::vector<Id> lists(from.size());
  std::ranges::transform(from, lists.begin(), [&](Id node) {
    return node == kNone ? kNone : static_cast<Id>(extended.Rank(node));
  });
  ARROW_ASSIGN_OR_RAISE(NeighbourLists added, Build(extended.size(), lists, to, operation));
  for (Neighbour& next : added.neighbours_) {
    next.edge += first;
    greatest_ = {std::max(greatest_.node, next.node), std::max(greatest_.edge, next.edge)};
  }

  int64_t edges = added.num_edges();
  for (const int64_t node : nodes) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    edges += std::ssize(saved_->Of(node));
  }
  ARROW_RETURN_NOT_OK(allowance.Hold(allowance.bytes() + extended.memory_bytes() +
                                     BytesFor(extended.size(), edges)));
  neighbours_.reserve(edges);
  offsets_.reserve(nodes.size() + 1);
  offsets_.push_back(0);
  for (size_t list = 0; list < nodes.size(); ++list) {
    std::ranges::merge(saved_->Of(nodes[list]), added.Held(list), std::back_inserter(neighbours_),
                       {}, &Neighbour::node, &Neighbour::node);
    offsets_.push_back(neighbours_.size());
  }
  num_edges_ += added.num_edges();
  saved_->extended = std::move(extended);
  return Status::OK();
}

template <typename Id>
void NeighbourLists<Id>::Write(index::SectionWriter& out) const {
  Id end = 0;
  out.Add<Id>({&end, 1});
  for (int64_t node = 0; node < num_nodes_ && out.status().ok(); ++node) {
    end += Of(node).size();
    out.Add<Id>({&end, 1});
  }
  out.EndSection();
  for (int64_t node = 0; node < num_nodes_ && out.status().ok(); ++node) out.Add(Of(node));
  out.EndSection();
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
