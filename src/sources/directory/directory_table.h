// Parquet files, named by paths, directories or globs, as a table.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "table/table_state.h"

namespace skipstone::directory {

// What TableState::Write() starts with.
inline constexpr std::string_view kDirectoryState = "directory";

struct DirectorySpec {
  std::vector<std::string> sources;
  std::string base;                       // Where relative sources start from.
  std::shared_ptr<arrow::Schema> schema;  // Unset: the files' own.
  bool union_by_name = false;
  std::string index_dir;  // Empty: beside the files.
};

// Lists the files, and reads the footers that the schema needs.
Result<std::shared_ptr<const table::TableState>> OpenDirectory(DirectorySpec spec,
                                                               Operation& operation);

// Reads what follows kDirectoryState. Touches no file.
Result<std::shared_ptr<const table::TableState>> ReadDirectory(io::WireReader& in);

}  // namespace skipstone::directory
