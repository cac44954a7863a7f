// The sources of tables, by name.
#pragma once

#include <string>
#include <vector>

#include "skipstone/table_options.h"
#include "table/table_state.h"

namespace skipstone::sources {

// The table at `paths`, from whichever source holds it.
Result<table::TableState::Ptr> OpenTable(const std::vector<std::string>& paths,
                                         const OpenOptions& options, Operation& operation);

// A state with the name of its source, for another process of the same version.
void WriteTable(const table::TableState& state, io::WireWriter& out);
Result<table::TableState::Ptr> ReadTable(io::WireReader& in);

}  // namespace skipstone::sources
