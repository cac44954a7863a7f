#include "sources/ducklake/write/partitioning.h"

#include <arrow/array/util.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <utility>

#include "ops/key_table.h"
#include "runtime/operation.h"
#include "sources/ducklake/write/partition_keys.h"
#include "types/array_of.h"

namespace skipstone::ducklake {

Result<Arrangement> Arrange(const TableDefinition& table, const arrow::ArrayDataVector& columns,
                            const ArrayPtr& sorted) {
  const int64_t rows = columns[0]->length;
  if (table.partition_keys.empty()) return Arrangement{sorted, {{.rows = rows}}};

  constexpr int64_t kPollRows = 64 << 10;
  ops::KeyTable seen;
  std::vector<uint32_t> groups;
  groups.reserve(rows);
  std::vector<Partition> partitions;
  for (int64_t first = 0; first < rows; first += kPollRows) {
    ARROW_RETURN_NOT_OK(runtime::PollThisThread());
    arrow::ArrayDataVector block = columns;
    for (ArrayPtr& column : block) {
      if (column) column = column->Slice(first, kPollRows);
    }
    ARROW_ASSIGN_OR_RAISE(const arrow::ArrayDataVector keys, PartitionKeysOf(table, block));
    ARROW_ASSIGN_OR_RAISE(const auto vectors, ops::VectorsOf(keys));
    const std::vector<uint64_t> found = seen.Insert(vectors);
    partitions.resize(seen.size());
    for (int64_t row = 0; row < std::ssize(found); ++row) {
      Partition& partition = partitions[groups.emplace_back(found[row])];
      if (partition.rows++ > 0) continue;
      ARROW_ASSIGN_OR_RAISE(partition.values, PartitionValuesAt(table, keys, row));
      partition.folder = PartitionFolder(table, partition.values);
    }
  }
  std::vector<int64_t> next;
  next.reserve(partitions.size());
  for (int64_t first = 0; Partition& partition : partitions) {
    next.push_back(partition.first = std::exchange(first, first + partition.rows));
  }
  std::vector<int64_t> order(rows);
  const int64_t* const by_key = sorted ? sorted->GetValues<int64_t>(1) : nullptr;
  for (int64_t i = 0; i < rows; ++i) {
    if (i % kPollRows == 0) ARROW_RETURN_NOT_OK(runtime::PollThisThread());
    const int64_t row = by_key != nullptr ? by_key[i] : i;
    order[next[groups[row]]++] = row;
  }
  return Arrangement{ArrayOf(arrow::int64(), std::move(order)), std::move(partitions)};
}

}  // namespace skipstone::ducklake
