// What a path of variable length may do, for the steps that walk or search such paths.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "graph/run/producer.h"

namespace skipstone::graph {

class PathRules {
 public:
  // Tests the conditions on the hop's relationships, on the whole of their tables.
  static Result<PathRules> Make(StagePlan& plan, const Step& step);

  bool MayStartAt(ElementId node) const {
    return std::ranges::binary_search(step_->from_tables(), TableOf(node));
  }
  bool MayEndAt(ElementId node) const {
    return std::ranges::binary_search(step_->to_tables(), TableOf(node));
  }
  bool is_two_way() const { return step_->hop->direction == Direction::kEither; }
  // For Producer::Reach().
  double CountFrom(const Chunk& in) const;

  // Fetches the first hops of these into the cache, all at once.
  void Prefetch(std::span<const ElementId> nodes) const;

  // Calls visit(relationship, node) for each hop from `node`, or if `backward` to it.
  template <typename Visit>
  void ForEachHop(ElementId node, bool backward, const Visit& visit) const {
    for (const Way& way : backward ? ways_back_ : step_->ways) {
      if (way.from != TableOf(node)) continue;
      const std::vector<bool>* const usable =
          usable_.empty() ? nullptr : &usable_.at(TableOf(way.first_edge));
      const uint64_t loop = way.skips_loops ? NumberOf(node) : kNoElement;
      way.adjacency->Visit([&](const auto& lists) {
        const auto greatest = lists.greatest();
        for (const auto stored : lists.Of(NumberOf(node))) {
          const auto next = stored.AtMost(greatest);
          if (next.node == loop || (usable != nullptr && !(*usable)[next.edge])) continue;
          visit(way.first_edge + next.edge, way.first_node + next.node);
        }
      });
    }
  }

 private:
  explicit PathRules(const Step& step) : step_(&step) {}
  Status AllowWhereTrue(const StagePlan& plan, std::vector<ElementId> edges);

  const Step* step_;
  double paths_per_hop_ = 0;
  std::vector<Way> ways_back_;
  std::map<int, std::vector<bool>> usable_;  // By table. Empty if all are.
};

}  // namespace skipstone::graph
