// A Delta table as a table. See docs/reference/delta.md.
#pragma once

#include <string>
#include <string_view>

#include "skipstone/table_options.h"
#include "table/table_state.h"

namespace skipstone::delta {

inline constexpr std::string_view kFormat = "delta";

// Replays the log. Null if `path`, which starts from `base` if it is relative, has none.
Result<table::TableState::Ptr> OpenDelta(const std::string& path, const std::string& base,
                                         const OpenOptions& options, Operation& operation);

// Reads what TableState::Write() wrote. Touches no file.
Result<table::TableState::Ptr> ReadDelta(io::WireReader& in);

}  // namespace skipstone::delta
