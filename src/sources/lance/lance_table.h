// A Lance dataset as a table. See docs/reference/lance.md.
#pragma once

#include <string>
#include <string_view>

#include "skipstone/table_options.h"
#include "table/table_state.h"

namespace skipstone::lance {

inline constexpr std::string_view kFormat = "lance";

// Reads one manifest. Null if `path`, which starts from `base` if it is relative, is no dataset.
Result<table::TableState::Ptr> OpenDataset(const std::string& path, const std::string& base,
                                           const OpenOptions& options, Operation& operation);

// Reads what TableState::Write() wrote. Touches no file.
Result<table::TableState::Ptr> ReadDataset(io::WireReader& in);

}  // namespace skipstone::lance
