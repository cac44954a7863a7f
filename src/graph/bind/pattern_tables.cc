#include "graph/bind/pattern_tables.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace skipstone::graph {
namespace {

std::vector<int> TablesReached(const std::vector<Leg>& legs, int start, HopCount count) {
  std::vector<int> reached;
  std::vector<int> level = {start};
  // Once a level comes again, so do all those after it, however long the path must be.
  std::set<std::vector<int>> seen;
  for (int length = 0; !level.empty(); ++length) {
    if (length >= count.least && length <= count.most) AddAll(level, reached);
    if (length == count.most) break;
    if (!seen.insert(level).second) {
      for (const std::vector<int>& each : seen) AddAll(each, reached);
      break;
    }
    std::vector<int> next;
    for (const Leg& leg : legs) {
      if (std::ranges::binary_search(level, leg.from)) AddAll({leg.to}, next);
    }
    level = std::move(next);
  }
  return reached;
}

}  // namespace

std::vector<Leg> LegsOf(std::span<const GraphTable> tables, const std::vector<int>& edges,
                        Direction direction) {
  std::vector<Leg> legs;
  for (const int table : edges) {
    const auto [source, target] = tables[table].ends;
    if (direction != Direction::kLeft) legs.push_back({table, 0, source, target});
    if (direction != Direction::kRight) {
      legs.push_back(
          {table, 1, target, source, direction == Direction::kEither && source == target});
    }
  }
  return legs;
}

void NarrowTables(std::span<const GraphTable> tables, const Hop& hop, std::vector<int>& left,
                  std::vector<int>& edges, std::vector<int>& right) {
  const std::vector<Leg> legs = LegsOf(tables, edges, hop.direction);
  std::array<std::vector<int>, 3> possible;
  const auto allow = [&](int from, int to) {
    if (!std::ranges::binary_search(right, to) || (hop.left == hop.right && from != to))
      return false;
    AddAll({from}, possible[0]);
    AddAll({to}, possible[2]);
    return true;
  };
  for (const int from : left) {
    if (hop.count.varies) {
      for (const int to : TablesReached(legs, from, hop.count)) allow(from, to);
      continue;
    }
    for (const Leg& leg : legs) {
      if (leg.from == from && allow(from, leg.to)) AddAll({leg.table}, possible[1]);
    }
  }
  left = std::move(possible[0]);
  right = std::move(possible[2]);
  if (!hop.count.varies) edges = std::move(possible[1]);
}

}  // namespace skipstone::graph
