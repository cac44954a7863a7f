// Finds columns by name, and numbers those that a filter uses.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <string_view>
#include <vector>

#include "filter/bound_filter.h"
#include "filter/predicate.h"

namespace skipstone::filter {

using expr::DescendByIndex;
using expr::DescendByName;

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
