// What a writer must know about a table, apart from its files.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "skipstone/write.h"
#include "sources/ducklake/catalog/catalog.h"
#include "table/table_schema.h"

namespace skipstone::ducklake {

// The option that holds a table's layout, if that is not the default one.
inline constexpr const char* kLayoutOption = "skipstone_layout";

struct ColumnRule {
  std::string name;
  std::string type;
  bool nullable = true;
  std::optional<std::string> default_text;  // For new rows.
  bool default_is_expression = false;
  bool has_initial_default = false;  // For files that lack the column.

  bool operator==(const ColumnRule&) const = default;
};

struct PartitionKey {
  int32_t field_id = -1;
  std::string transform;
};

struct SortKey {
  std::string expression;  // In DuckDB's SQL.
  bool descending = false;
  bool nulls_first = false;

  // The name, if the expression is only that of a column.
  std::optional<std::string> column() const;
};

struct TableDefinition {
  // Refuses a table that we must not write to. A table that is yet to be created has a negative id,
  // and gets only the options of its schema.
  static Result<TableDefinition> Load(sql::Transaction& transaction, TableEntry entry,
                                      int64_t snapshot);

  // The top-level column of that name. Case matters only between names that differ in nothing else.
  const table::Column* Find(std::string_view name) const;
  // As Find(), with an error that suggests a name.
  Result<const table::Column*> Get(std::string_view name) const;

  TableEntry entry;
  int64_t snapshot = 0;
  std::vector<table::Column> columns;
  std::map<int32_t, ColumnRule> rules;  // By field id, for nested fields too.
  int64_t partition_id = -1;
  std::vector<PartitionKey> partition_keys;
  std::vector<SortKey> sort_keys;
  Layout layout = Layout::kLookup;
  int64_t target_file_bytes = int64_t{512} << 20;
  bool has_partition_folders = true;
  std::set<int32_t> unbounded_fields;  // Those whose bounds the catalog is not to hold.
  bool is_version_1_1 = false;         // Of the lake.
};

// Adds the leaves at and below `column`, in Parquet's order.
void CollectLeaves(const table::Column& column, std::vector<const table::Column*>& leaves);

}  // namespace skipstone::ducklake
