// Reading a table of a graph into keys and adjacency, or taking those from its saved index.
#pragma once

#include <array>
#include <memory>

#include "graph/store/graph_table.h"

namespace skipstone::graph {

struct LoadOptions {
  GraphMode mode = GraphMode::kLazy;
  bool wide_ids = false;
  bool use_saved = true;  // Only lazy mode does.
  // The node tables of relationships, which must outlive them. Null for nodes.
  std::array<const LoadedTable*, 2> ends{};
};

Result<std::shared_ptr<const LoadedTable>> LoadTable(const GraphTable& table,
                                                     const LoadOptions& options,
                                                     Operation& operation);

}  // namespace skipstone::graph
