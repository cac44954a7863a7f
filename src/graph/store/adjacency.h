// The relationships of one table in one direction, in compressed sparse rows.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "graph/values/elements.h"
#include "index/section_file.h"
#include "ops/allowance.h"
#include "runtime/operation.h"

namespace skipstone::graph {

// Nodes and edges are numbers within their tables. `Id` is uint32_t or uint64_t, and its greatest
// value stands for none. The lists are in memory, or in a saved index. Threads may share them once
// they are made.
template <typename Id>
class NeighbourLists {
 public:
  struct Neighbour {
    Id node = 0;
    Id edge = 0;

    Neighbour AtMost(Neighbour most) const {
      return {std::min(Id{node}, most.node), std::min(Id{edge}, most.edge)};
    }
  };
  static constexpr auto kNone = static_cast<Id>(kNoElement);

  // Edge i leads from from[i] to to[i], unless either is kNone.
  // REQUIRES: there are at most kNone nodes, and at most so many edges.
  static Result<NeighbourLists> Build(int64_t nodes, std::span<const Id> from,
                                      std::span<const Id> to, Operation& operation);
  static int64_t BytesFor(int64_t nodes, int64_t edges) {
    return (nodes + 1 + (2 * edges)) * int64_t{sizeof(Id)};
  }

  // The lists that Write() saved, when there were so many nodes at the two `ends`, and `rows`
  // edges. Of the `nodes` that there are now, the others have none.
  // REQUIRES: the sections outlive the result.
  static Result<NeighbourLists> Adopt(const index::Section& offsets, index::Section& neighbours,
                                      std::array<uint64_t, 2> ends, uint64_t rows, int64_t nodes);
  // Adds edges to adopted lists, once: as for Build(), but numbered from `first`. Only the lists
  // that gain one are copied into memory, which is added to what `allowance` holds.
  Status Extend(std::span<const Id> from, std::span<const Id> to, int64_t first,
                ops::Allowance& allowance, Operation& operation);
  void Write(index::SectionWriter& out) const;

  int64_t num_nodes() const { return num_nodes_; }
  int64_t num_edges() const { return num_edges_; }

  // A mapped file can be overwritten after its check. The query's result is then thrown away, but
  // until that is noticed, a neighbour is safe to use only as AtMost() this.
  Neighbour greatest() const { return greatest_; }

  // Ascending by node.
  std::span<const Neighbour> Of(ElementId node) const {
    if (saved_) [[unlikely]]
      return OfSaved(node);
    return Held(node);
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
  void PrefetchOffset(ElementId node) const {
    if (!saved_) __builtin_prefetch(offsets_.data() + node);
  }
  void PrefetchList(ElementId node) const {
    if (!saved_) __builtin_prefetch(neighbours_.data() + offsets_[node]);
  }

 private:
  struct Saved;

  std::span<const Neighbour> Held(uint64_t list) const {
    return {neighbours_.data() + offsets_[list], neighbours_.data() + offsets_[list + 1]};
  }
  std::span<const Neighbour> OfSaved(ElementId node) const;

  int64_t num_nodes_ = 0;
  int64_t num_edges_ = 0;
  Neighbour greatest_{kNone, kNone};
  std::shared_ptr<Saved> saved_;
  // A list for each node, or for each whose saved list has been extended.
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

  uint64_t id_bytes() const { return lists_.index() == 0 ? sizeof(uint32_t) : sizeof(uint64_t); }
  // REQUIRES: they are of this width.
  template <typename Id>
  NeighbourLists<Id>& lists() {
    return std::get<NeighbourLists<Id>>(lists_);
  }

  // Of those of the nodes that are of `table`, which is the one that the lists leave from.
  int64_t TotalDegree(std::span<const ElementId> nodes, int table) const;
  int64_t num_edges() const;

 private:
  std::variant<NeighbourLists<uint32_t>, NeighbourLists<uint64_t>> lists_;
};

}  // namespace skipstone::graph
