#include "write/partitioning.h"

#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/row/grouper.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "write/partition_keys.h"

namespace skipstone {
namespace {

// Null if the table has no order.
Result<ArrayPtr> SortRows(const TableDefinition& table, const arrow::ArrayDataVector& columns) {
  namespace compute = arrow::compute;
  arrow::FieldVector fields;
  arrow::ArrayDataVector arrays;
  std::vector<compute::SortKey> keys;
  for (const SortKey& key : table.sort_keys) {
    const Column* const column = key.column() ? table.Find(*key.column()) : nullptr;
    if (column == nullptr || !column->children.empty()) break;
    const TypePtr type = WithoutExtension(column->field->type());
    keys.emplace_back(
        static_cast<int>(fields.size()),
        key.descending ? compute::SortOrder::Descending : compute::SortOrder::Ascending,
        key.nulls_first ? compute::NullPlacement::AtStart : compute::NullPlacement::AtEnd);
    fields.push_back(arrow::field("", type));
    arrays.push_back(WithType(columns[column - table.columns.data()], type));
  }
  if (keys.empty()) return nullptr;
  const auto batch = arrow::RecordBatch::Make(arrow::schema(fields), columns[0]->length, arrays);
  ARROW_ASSIGN_OR_RAISE(const auto order,
                        compute::SortIndices(arrow::Datum(batch), compute::SortOptions(keys)));
  return WithType(order->data(), arrow::int64());
}

}  // namespace

Result<Arrangement> Arrange(const TableDefinition& table, const arrow::ArrayDataVector& columns) {
  const int64_t rows = columns[0]->length;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr sorted, SortRows(table, columns));
  if (table.partition_keys.empty()) return Arrangement{sorted, {{.rows = rows}}};

  ARROW_ASSIGN_OR_RAISE(const arrow::ArrayDataVector keys, PartitionKeysOf(table, columns));
  const arrow::compute::ExecBatch batch({keys.begin(), keys.end()}, rows);
  ARROW_ASSIGN_OR_RAISE(const auto grouper, arrow::compute::Grouper::Make(batch.GetTypes()));
  ARROW_ASSIGN_OR_RAISE(const arrow::Datum grouped,
                        grouper->Consume(arrow::compute::ExecSpan(batch)));
  const auto* const groups = grouped.array()->GetValues<uint32_t>(1);

  std::vector<Partition> partitions(grouper->num_groups());
  for (int64_t row = 0; row < rows; ++row) {
    Partition& partition = partitions[groups[row]];
    if (partition.rows++ > 0) continue;
    ARROW_ASSIGN_OR_RAISE(partition.values, PartitionValuesAt(table, keys, row));
    partition.folder = PartitionFolder(table, partition.values);
  }
  std::vector<int64_t> next;
  next.reserve(partitions.size());
  for (int64_t first = 0; Partition& partition : partitions) {
    next.push_back(partition.first = std::exchange(first, first + partition.rows));
  }
  std::vector<int64_t> order(rows);
  const int64_t* const by_key = sorted ? sorted->GetValues<int64_t>(1) : nullptr;
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t row = by_key != nullptr ? by_key[i] : i;
    order[next[groups[row]]++] = row;
  }
  return Arrangement{
      arrow::ArrayData::Make(arrow::int64(), rows,
                             {nullptr, arrow::Buffer::FromVector(std::move(order))}, 0),
      std::move(partitions)};
}

}  // namespace skipstone
