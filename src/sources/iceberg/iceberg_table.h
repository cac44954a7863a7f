// An Iceberg table as a table. See docs/reference/iceberg.md.
#pragma once

#include <string>
#include <string_view>

#include "skipstone/table_options.h"
#include "table/table_state.h"

namespace skipstone::iceberg {

inline constexpr std::string_view kFormat = "iceberg";

// Reads the metadata file and one manifest list. Null if `path`, which starts from `base` if it is
// relative, is neither a metadata file nor a table's folder.
Result<table::TableState::Ptr> OpenIceberg(const std::string& path, const std::string& base,
                                           const OpenOptions& options, Operation& operation);

// Reads what TableState::Write() wrote. Touches no file.
Result<table::TableState::Ptr> ReadIceberg(io::WireReader& in);

}  // namespace skipstone::iceberg
