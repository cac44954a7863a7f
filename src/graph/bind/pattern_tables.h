// Finds the tables that the variables of a pattern can be of.
#pragma once

#include <span>
#include <vector>

#include "graph/bind/bound_query.h"
#include "graph/store/graph_table.h"

namespace skipstone::graph {

// One way through a table of relationships: in at end `from_end`, and out at the other.
struct Leg {
  int table = 0;
  int from_end = 0;
  int from = 0;  // Tables of nodes.
  int to = 0;
  bool skips_loops = false;  // The other leg has matched them.
};

// kRight follows the relationships as they are stored.
std::vector<Leg> LegsOf(std::span<const GraphTable> tables, const std::vector<int>& edges,
                        Direction direction);

// Drops the tables that a hop's left node, relationship and right node cannot have together.
void NarrowTables(std::span<const GraphTable> tables, const Hop& hop, std::vector<int>& left,
                  std::vector<int>& edges, std::vector<int>& right);

}  // namespace skipstone::graph
