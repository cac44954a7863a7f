// The step that follows one relationship.
#include <algorithm>
#include <bitset>
#include <memory>
#include <span>
#include <utility>

#include "graph/run/producer.h"

namespace skipstone::graph {
namespace {

constexpr int64_t kPrefetchRows = 8;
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
  void Describe(uint64_t node, std::span<const Neighbour> list) {
    if (node == node_ || list.size() > kBits / 4) return;
    node_ = node;
    bits_.reset();
    for (const Neighbour& next : list) bits_[next.node % kBits] = true;
  }
  bool RulesOut(uint64_t node, uint64_t target) const {
    return node == node_ && !bits_[target % kBits];
  }

 private:
  static constexpr size_t kBits = 4096;

  uint64_t node_ = kNoElement;
  std::bitset<kBits> bits_;
};

class HopProducer final : public Producer {
 public:
  explicit HopProducer(const Step& step) : step_(step) {}

  double Reach(const Chunk& in) const override {
    if (step_.kind == Step::Kind::kClose) return static_cast<double>(in.size);
    int64_t total = 0;
    for (const Way& way : step_.ways)
      total += way.adjacency->TotalDegree(in.ids[step_.from], way.from);
    return static_cast<double>(total);
  }

  int64_t Units(const Chunk& in) const override { return in.size * kSlicesPerRow; }

  Status Produce(const Chunk& in, int64_t begin, int64_t end, const Flow& flow,
                 const ChunkSink& sink) const override {
    RowMaker out(step_, in, flow, sink);
    const UsedEdges used(step_, in);
    // One way is followed for all the rows before the next, unless the rows must keep their order.
    const int64_t run = flow.plan.is_ordered && step_.ways.size() > 1 ? kSlicesPerRow : end - begin;
    for (; begin < end; begin += run) {
      for (const Way& way : step_.ways) {
        ARROW_RETURN_NOT_OK(way.adjacency->Visit([&](const auto& lists) {
          const int64_t last = std::min(end, begin + run);
          return step_.kind == Step::Kind::kClose
                     ? Follow<true>(lists, way, in, used, begin, last, out)
                     : Follow<false>(lists, way, in, used, begin, last, out);
        }));
      }
    }
    return out.Flush();
  }

 private:
  template <bool kCloses, typename Lists>
  [[gnu::noinline]] Status Follow(const Lists& lists, const Way way, const Chunk& in,
                                  const UsedEdges& used, int64_t first_unit, int64_t end_unit,
                                  RowMaker& out) const {
    const int64_t begin = first_unit / kSlicesPerRow;
    const int64_t end = (end_unit + kSlicesPerRow - 1) / kSlicesPerRow;
    const ElementId* const from = in.ids[step_.from].data();
    const ElementId* const to = kCloses ? in.ids[step_.to].data() : nullptr;
    const bool may_repeat = !used.empty();
    uint32_t* const parents = out.parents.data();
    ElementId* const nodes = out.nodes.data();
    ElementId* const edges = out.edges.data();
    const int64_t capacity = out.capacity;
    int64_t size = out.size;
    // The ids of other tables, and null, become numbers that are too large.
    const ElementId first_from = FirstOf(way.from);
    const auto count = static_cast<uint64_t>(lists.num_nodes());
    const auto greatest = lists.greatest();
    NeighbourSketch sketch;
    for (int64_t row = begin; row < end; ++row) {
      const uint64_t node = from[row] - first_from;
      if (node >= count) continue;
      const uint64_t target = kCloses ? to[row] - way.first_node : 0;
      if constexpr (kCloses) {
        if (sketch.RulesOut(node, target)) continue;
        const int64_t ahead = row + NeighbourSketch::kShortestRun;
        if (ahead < end && from[ahead] == from[row]) sketch.Describe(node, lists.Of(node));
      }
      if (row + (2 * kPrefetchRows) < end) {
        lists.PrefetchOffset(std::min(from[row + (2 * kPrefetchRows)] - first_from, count));
        lists.PrefetchList(std::min(from[row + kPrefetchRows] - first_from, count));
      }
      const uint64_t loop = way.skips_loops ? node : kNoElement;
      auto list = kCloses ? lists.Between(node, target) : lists.Of(node);
      if (row == begin || row + 1 == end) {
        list = Slices(list, first_unit - (row * kSlicesPerRow), end_unit - (row * kSlicesPerRow));
      }
      // Nothing to test, and room for all: the usual case.
      if (!kCloses && !may_repeat && !way.skips_loops && size + std::ssize(list) < capacity) {
        for (const auto stored : list) {
          const auto next = stored.AtMost(greatest);
          parents[size] = row;
          nodes[size] = way.first_node + next.node;
          edges[size++] = way.first_edge + next.edge;
        }
        continue;
      }
      for (const auto stored : list) {
        const auto next = stored.AtMost(greatest);
        const ElementId edge = way.first_edge + next.edge;
        parents[size] = row;
        nodes[size] = way.first_node + next.node;
        edges[size] = edge;
        size += (next.node != loop) & !(may_repeat && used.Has(row, edge));
        if (size == capacity) [[unlikely]] {
          out.size = std::exchange(size, 0);
          ARROW_RETURN_NOT_OK(out.Flush());
        }
      }
    }
    out.size = size;
    return Status::OK();
  }

  const Step& step_;
};

}  // namespace

ProducerPtr MakeHop(const Step& step) { return std::make_shared<HopProducer>(step); }

}  // namespace skipstone::graph
