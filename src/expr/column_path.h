// Finds columns, and fields of structs, by name.
#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace skipstone::expr {

// A top-level column, or a field reached from one through structs.
struct ColumnPath {
  std::vector<int> indices;  // Into the schema, then into each struct.
  std::string name;          // The names along the path, joined by dots.
  std::shared_ptr<arrow::DataType> type;
  // If there are any, `indices` lead to a variant, and this is the text that `->>` finds under
  // these keys of its objects. What is known of the variant does not hold of that.
  std::vector<std::string> keys;

  // Two paths into one schema are the same if their ids are.
  using Id = std::pair<std::vector<int>, std::vector<std::string>>;
  Id id() const { return {indices, keys}; }
};

// Whether the column at a path is a variant, whose reader can give ColumnPath::keys.
using IsVariant = std::function<bool(const ColumnPath&)>;

// Resolves a name from `columns=`. An exact top-level name wins; otherwise the name is read as in
// a filter: dots reach struct fields, quotes protect, and case is ignored. An unknown name is an
// ErrorKind::kSchema that suggests the nearest one.
Result<ColumnPath> FindColumn(const arrow::Schema& schema, std::string_view name);

// Extends `path` by the column or struct field `name`. An exact match wins over one that ignores
// case. An empty path stands for the schema. Errors are ErrorKind::kSchema.
Status DescendByName(const arrow::Schema& schema, std::string_view name, ColumnPath& path);

// The same by position.
Status DescendByIndex(const arrow::Schema& schema, int index, ColumnPath& path);

}  // namespace skipstone::expr
