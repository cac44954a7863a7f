// Parquet files, named by paths, directories or globs, as a table.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "table/table_state.h"

namespace skipstone::directory {

inline constexpr std::string_view kFormat = "parquet";

struct DirectorySpec {
  std::vector<std::string> sources;
  std::string base;                       // Where relative sources start from.
  std::shared_ptr<arrow::Schema> schema;  // Unset: the files' own.
  bool union_by_name = false;
  std::string index_dir;  // Empty: beside the files.
};

// Lists the files, and reads the footers that the schema needs.
Result<table::TableState::Ptr> OpenDirectory(DirectorySpec spec, Operation& operation);

// Reads what TableState::Write() wrote. Touches no file.
Result<table::TableState::Ptr> ReadDirectory(io::WireReader& in);

}  // namespace skipstone::directory
