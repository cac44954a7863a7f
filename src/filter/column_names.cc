#include "filter/column_names.h"

namespace skipstone::filter {

ColumnOperand ColumnRegistry::Use(const ColumnPath& path) {
  const auto [found, is_new] = entries_.try_emplace(path.indices);
  Entry& entry = found->second;
  if (is_new) {
    entry = {path, static_cast<int>(operands_.size())};
    operands_.push_back({{entry.index, types::ValueTypeOf(*path.type)}, &entry.path});
  }
  return operands_[entry.index];
}

}  // namespace skipstone::filter
