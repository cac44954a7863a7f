// An Iceberg schema as a table's columns.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sources/logged/json.h"
#include "table/table_schema.h"

namespace skipstone::iceberg {

// With ids and initial defaults, but no stored names.
Result<std::vector<table::Column>> ColumnsOf(const logged::Json& schema);

// Gives the columns the names that they have in files without field ids: those of a name mapping,
// or if that is null, their own.
void ApplyNameMapping(const logged::Json& mapping, std::vector<table::Column>& columns);

// The column or struct field with this id, inside the structs around it, without their other
// fields.
std::optional<table::Column> IsolateField(const std::vector<table::Column>& columns, int32_t id);
// What IsolateField() was asked for.
const table::Column& InnermostField(const table::Column& isolated);

}  // namespace skipstone::iceberg
