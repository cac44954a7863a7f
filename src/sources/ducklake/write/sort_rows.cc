#include "sources/ducklake/write/sort_rows.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <string>
#include <utility>
#include <vector>

#include "plan/sort_order.h"
#include "runtime/key_sort.h"
#include "types/cell_reader.h"

namespace skipstone::ducklake {

Result<ArrayPtr> SortedRows(const TableDefinition& table, const arrow::ArrayDataVector& columns,
                            Operation& operation) {
  std::vector<std::pair<plan::SortColumn, types::CellReader>> order;
  for (const SortKey& key : table.sort_keys) {
    const table::Column* const column = key.column() ? table.Find(*key.column()) : nullptr;
    if (column == nullptr || types::DomainOf(*column->field->type()) == types::Domain::kNone) break;
    order.emplace_back(
        plan::SortColumn::OfType(*column->field->type(), key.descending, key.nulls_first),
        types::CellReader(*columns[column - table.columns.data()]));
  }
  if (order.empty()) return nullptr;

  constexpr int64_t kPollRows = 4096;
  const int64_t rows = columns[0]->length;
  std::string keys;
  std::vector<size_t> starts = {0};
  starts.reserve(rows + 1);
  for (int64_t row = 0; row < rows; ++row) {
    if (row % kPollRows == 0) ARROW_RETURN_NOT_OK(operation.Poll());
    for (const auto& [column, cells] : order) column.AppendKey(cells, row, keys);
    starts.push_back(keys.size());
  }
  const runtime::KeyWords words = [&](int64_t row, int64_t depth) {
    return runtime::WordOf({keys.data() + starts[row], starts[row + 1] - starts[row]}, depth);
  };
  ARROW_ASSIGN_OR_RAISE(std::vector<int64_t> sorted, runtime::SortByKeys(rows, words, operation));
  return arrow::ArrayData::Make(arrow::int64(), rows,
                                {nullptr, arrow::Buffer::FromVector(std::move(sorted))}, 0);
}

}  // namespace skipstone::ducklake
