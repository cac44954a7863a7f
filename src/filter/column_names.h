// Finds columns by name, and numbers those that a filter uses.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <string_view>
#include <vector>

#include "filter/bound_filter.h"
#include "filter/predicate.h"

namespace skipstone::filter {

// Extends `path` by the column or struct field `name`. An exact match wins over one that ignores
// case. An empty path stands for the schema. Errors are ErrorKind::kSchema.
Status DescendByName(const arrow::Schema& schema, std::string_view name, ColumnPath& path);

// The same by position.
Status DescendByIndex(const arrow::Schema& schema, int index, ColumnPath& path);

// Gives each distinct column a number, in order of first use.
class ColumnRegistry {
 public:
  // The result points into the registry.
  ColumnOperand Use(const ColumnPath& path);
  const ColumnOperand& at(int index) const { return operands_[index]; }

 private:
  struct Entry {
    ColumnPath path;
    int index = 0;
  };

  std::map<std::vector<int>, Entry> entries_;
  std::vector<ColumnOperand> operands_;
};

}  // namespace skipstone::filter
