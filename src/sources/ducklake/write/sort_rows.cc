#include "sources/ducklake/write/sort_rows.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <utility>
#include <vector>

#include "ops/sorter.h"
#include "types/array_of.h"

namespace skipstone::ducklake {

Result<ArrayPtr> SortedRows(const TableDefinition& table, const arrow::ArrayDataVector& columns,
                            Operation& operation) {
  std::vector<ops::SortKey> order;
  std::vector<expr::Vector> keys;
  for (const SortKey& key : table.sort_keys) {
    const table::Column* const column = key.column() ? table.Find(*key.column()) : nullptr;
    if (column == nullptr || types::DomainOf(*column->field->type()) == types::Domain::kNone) break;
    order.push_back({static_cast<int>(keys.size()), key.descending, key.nulls_first});
    ARROW_ASSIGN_OR_RAISE(keys.emplace_back(),
                          expr::Vector::Of(columns[column - table.columns.data()]));
  }
  if (order.empty()) return nullptr;

  const int64_t rows = columns[0]->length;
  ARROW_ASSIGN_OR_RAISE(std::vector<int64_t> sorted, ops::SortRows(keys, rows, order, operation));
  return ArrayOf(arrow::int64(), std::move(sorted));
}

}  // namespace skipstone::ducklake
