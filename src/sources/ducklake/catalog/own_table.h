// A table of ours in a lake's catalog, for facts that DuckLake has no place for and that cannot be
// worked out again. See docs/internals/formats.md.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

// Each row has a `format_version`, and a `lake_uuid`, since the table can outlast DuckLake's own.
struct OwnTable {
  // Those of this lake's rows that pass `rest`, which follows a condition and whose parameters
  // start at $2. Nothing if there is none. Refuses a row of an unknown version.
  Result<std::optional<sql::SqlRows>> Select(const Catalog& catalog, sql::Transaction& transaction,
                                             std::vector<sql::SqlColumn> columns,
                                             std::string_view rest,
                                             std::vector<SqlValue> params) const;
  // Makes the table unless it is there.
  Status Insert(const Catalog& catalog, sql::Transaction& transaction,
                std::vector<std::string> columns, std::vector<SqlValue> row) const;

  const char* name;
  const char* definition;  // Its other columns, and its key.
};

}  // namespace skipstone::ducklake
