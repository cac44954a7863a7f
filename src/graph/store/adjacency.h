// The relationships of one table in one direction, in compressed sparse rows.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "graph/values/elements.h"
#include "runtime/operation.h"

namespace skipstone::graph {

// Nodes and edges are numbers within their tables. `Id` is uint32_t or uint64_t, and its greatest
// value stands for none. Immutable.
template <typename Id>
class NeighbourLists {
 public:
  struct Neighbour {
    Id node = 0;
    Id edge = 0;
  };
  static constexpr auto kNone = static_cast<Id>(kNoElement);

  // Edge i leads from from[i] to to[i], unless either is kNone.
  // REQUIRES: there are at most kNone nodes, and at most so many edges.
  static Result<NeighbourLists> Build(int64_t nodes, std::span<const Id> from,
                                      std::span<const Id> to, Operation& operation);
  static int64_t BytesFor(int64_t nodes, int64_t edges) {
    return (nodes + 1 + (2 * edges)) * int64_t{sizeof(Id)};
  }

  int64_t num_nodes() const { return std::ssize(offsets_) - 1; }
  int64_t num_edges() const { return std::ssize(neighbours_); }

  // Ascending by node.
  std::span<const Neighbour> Of(ElementId node) const {
    return {neighbours_.data() + offsets_[node], neighbours_.data() + offsets_[node + 1]};
  }
  // Those that are `target`.
  std::span<const Neighbour> Between(ElementId node, ElementId target) const {
    const std::span<const Neighbour> all = Of(node);
    const Neighbour* first = all.data();
    const Neighbour* const end = first + all.size();
    // The search has no branch that depends on the data.
    for (size_t count = all.size(); count > 1; count -= count / 2) {
      first += first[(count / 2) - 1].node < target ? count / 2 : 0;
    }
    const Neighbour* last = first;
    while (last != end && last->node == target) ++last;
    return {first, last};
  }

  // Call the first some rows before the second, and that some rows before Of().
  void PrefetchOffset(ElementId node) const { __builtin_prefetch(offsets_.data() + node); }
  void PrefetchList(ElementId node) const {
    __builtin_prefetch(neighbours_.data() + offsets_[node]);
  }

 private:
  std::vector<Id> offsets_;
  std::vector<Neighbour> neighbours_;
};

// Lists of either width.
class Adjacency {
 public:
  Adjacency() = default;
  template <typename Id>
  explicit Adjacency(NeighbourLists<Id> lists) : lists_(std::move(lists)) {}

  // Returns use(the lists). Loops belong inside it, where the width is known.
  template <typename Use>
  auto Visit(const Use& use) const {
    return std::visit(use, lists_);
  }

  // Of those of the nodes that are of `table`, which is the one that the lists leave from.
  int64_t TotalDegree(std::span<const ElementId> nodes, int table) const;
  int64_t num_edges() const;

 private:
  std::variant<NeighbourLists<uint32_t>, NeighbourLists<uint64_t>> lists_;
};

}  // namespace skipstone::graph
