// Making a table's columns and constants from what its log says.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/table_schema.h"
#include "types/arrays.h"
#include "types/domain.h"

namespace skipstone::logged {

table::Column LeafColumn(std::string name, TypePtr type);
table::Column StructColumn(std::string name, std::vector<table::Column> fields);
table::Column ListColumn(std::string name, table::Column element);
table::Column MapColumn(std::string name, table::Column key, table::Column value);
// A variant, a geometry or a geography, which both formats name alike, or else a RefusedColumn().
table::Column ColumnOfOtherType(std::string name, std::string_view type);
// One of a type that we cannot read. The table's other columns can be.
table::Column RefusedColumn(std::string name, std::string_view type);

// Null unless `name` is decimal(P, S), with at most 38 digits.
TypePtr DecimalNamed(std::string_view name);

// An array of one value, or of one null. An error if the type cannot hold the value.
Result<std::shared_ptr<arrow::Array>> ConstantOf(const TypePtr& type,
                                                 const std::optional<types::ValueView>& value);

}  // namespace skipstone::logged
