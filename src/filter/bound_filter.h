// A filter whose names and literals are resolved against a schema.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "skipstone/filter.h"

namespace skipstone::filter {

struct Node;

// A top-level column, or a field reached from one through structs.
struct ColumnPath {
  std::vector<int> indices;  // Into the schema, then into each struct.
  std::string name;          // The names along the path, joined by dots.
  std::shared_ptr<arrow::DataType> type;
};

// Resolves a name from `columns=`. An exact top-level name wins; otherwise the name is read as in
// a filter: dots reach struct fields, quotes protect, and case is ignored. An unknown name is an
// ErrorKind::kSchema that suggests the nearest one.
Result<ColumnPath> FindColumn(const arrow::Schema& schema, std::string_view name);

// One of the parts that the filter's top-level ANDs join.
struct Conjunct {
  std::shared_ptr<const Node> node;
  std::vector<int> columns;  // Into BoundFilter::columns, ascending. May be empty.
};

// Immutable, so threads may share it. A row matches when every conjunct is true for it.
struct BoundFilter {
  std::vector<ColumnPath> columns;  // Each one once.
  // None for an empty filter. Parts that read the same single column form one conjunct, so that
  // `x >= 1 AND x < 5` decodes and tests x once.
  std::vector<Conjunct> conjuncts;
};

// Errors are ErrorKind::kFilter, and point at the position in the text.
Result<BoundFilter> Bind(const Filter& filter, const arrow::Schema& schema);

// Sets out[i] to 1 where `conjunct` is true for row i, and to 0 where it is false or null.
// `columns` is parallel to BoundFilter::columns. REQUIRES: those that the conjunct lists have
// out.size() rows, at any offset, and either the column's type or a dictionary of its values.
Status Evaluate(const Conjunct& conjunct,
                std::span<const std::shared_ptr<arrow::ArrayData>> columns, std::span<uint8_t> out);

}  // namespace skipstone::filter
