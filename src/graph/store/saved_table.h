// The saved index of one table of a graph: where it is, whether it holds, and what is in it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "graph/store/graph_table.h"

namespace skipstone::graph {

// The table's saved index, if there is one. Trouble with it is a warning.
Result<std::shared_ptr<index::SectionFile>> FindSaved(const GraphTable& table,
                                                      Operation& operation);

// The table's files that `file` does not describe. An error if one that it describes has changed.
Result<std::vector<int64_t>> FilesSince(const index::SectionFile& file, const GraphTable& table,
                                        Operation& operation);

// Gives `loaded` what is in the file. An error if it is damaged, or if the nodes at the ends are no
// longer those that it was made for. REQUIRES: `loaded` has only its ends, or its keys' type.
Status AdoptSaved(std::shared_ptr<index::SectionFile> file, LoadedTable& loaded,
                  Operation& operation);

// Replaces the table's saved index.
Status Save(const GraphTable& table, const LoadedTable& loaded, Operation& operation);

void WarnOfDamage(std::string_view problem, Operation& operation);

}  // namespace skipstone::graph
