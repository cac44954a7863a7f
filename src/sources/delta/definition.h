// What a Delta table's protocol and metadata mean for reading it.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sources/delta/actions.h"
#include "table/table_schema.h"

namespace skipstone::delta {

struct Definition {
  // Refuses a table that needs a feature which we lack.
  static Result<Definition> Of(const Protocol& protocol, const Metadata& metadata);

  // Each column and struct field has one stored name, which statistics and partitions use too.
  std::shared_ptr<const table::TableSchema> schema;
  std::vector<int> partition_columns;
  std::set<std::vector<int>> were_floats;  // The paths of the doubles that were widened from those.
  uint64_t identity = 0;                   // Of the table, and of how it finds columns in files.
  std::string table_id;
};

}  // namespace skipstone::delta
