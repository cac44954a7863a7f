// For the Python package's `wide_ids`, which shows on small tables what huge ones do.
#pragma once

#include "skipstone/graph.h"

namespace skipstone {

// Stores every table's ids in 64 bits. REQUIRES: no table of `graph` has been loaded.
void WidenIds(const Graph& graph);

}  // namespace skipstone
