// How the columns of files that were written elsewhere, and then added, match a table's.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sources/ducklake/sql/rows.h"
#include "table/data_file.h"
#include "table/table_schema.h"

namespace skipstone::ducklake {

inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

struct NameMapping {
  std::shared_ptr<const std::vector<table::MappedField>> fields;
  // By field id: the key of the key=value folder that gives the column its value.
  std::map<int32_t, std::string> path_keys;

  // The value that `path` gives to `column`. REQUIRES: the column is in `path_keys`.
  Result<std::shared_ptr<arrow::Array>> Constant(std::string_view path,
                                                 const table::Column& column) const;
  Result<std::vector<table::GivenColumn>> Constants(std::string_view path,
                                                    const table::TableSchema& schema) const;
};

// By mapping id, from TableRows::mappings.
Result<std::map<int64_t, NameMapping>> ReadNameMappings(const sql::SqlRows& rows);

}  // namespace skipstone::ducklake
