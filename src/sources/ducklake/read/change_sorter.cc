#include "sources/ducklake/read/change_sorter.h"

#include <arrow/array/array_binary.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "sources/ducklake/read/change_feed.h"
#include "types/array_of.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

Status ChangeSorter::Add(const arrow::RecordBatch& batch) {
  constexpr int64_t kBytesPerSlice = 128;
  const int width = schema_->num_fields();
  const int64_t rows = batch.num_rows();
  const bool inserts =
      !ChangeFeed::IsDeletion(arrow::StringArray(batch.column_data(width + 1)).GetView(0));
  auto columns = std::make_shared<arrow::ArrayDataVector>(batch.column_data());
  columns->pop_back();
  std::span snapshots(columns->back()->GetValues<int64_t>(1), rows);
  if (!std::ranges::is_sorted(snapshots)) {
    std::vector<int64_t> order(rows);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t row) { return snapshots[row]; });
    const ArrayPtr indices = ArrayOf(arrow::int64(), std::move(order));
    for (ArrayPtr& column : *columns) {
      ARROW_ASSIGN_OR_RAISE(column, types::TakeValues(column, indices));
    }
  }
  const ArrayPtr sorted = std::move(columns->back());
  columns->pop_back();
  snapshots = {sorted->GetValues<int64_t>(1), snapshots.size()};
  int64_t all_bytes = 0;
  for (const ArrayPtr& column : *columns) all_bytes += arrow::util::TotalBufferSize(*column);
  for (int64_t first = 0; first < rows;) {
    const int64_t end = std::ranges::upper_bound(snapshots, snapshots[first]) - snapshots.begin();
    const int64_t bytes = kBytesPerSlice + (all_bytes * (end - first) / rows);
    slices_.emplace(std::pair(snapshots[first], inserts),
                    Slice{columns, first, end - first, bytes});
    Charge(bytes);
    first = end;
  }
  return Status::OK();
}

// Small slices are joined, so that a snapshot's few rows do not each cost a batch.
Result<std::shared_ptr<arrow::RecordBatch>> ChangeSorter::Next() {
  constexpr int64_t kJoinedBytes = 256 << 10;
  std::vector<arrow::ArrayDataVector> pieces(schema_->num_fields());
  int64_t rows = 0;
  int64_t bytes = 0;
  while (rows == 0 || (!empty() && bytes + slices_.begin()->second.bytes <= kJoinedBytes)) {
    const Slice slice = std::move(slices_.extract(slices_.begin()).mapped());
    for (size_t i = 0; i < pieces.size(); ++i) {
      pieces[i].push_back((*slice.columns)[i]->Slice(slice.first, slice.rows));
    }
    rows += slice.rows;
    bytes += slice.bytes;
  }
  Charge(-bytes);
  arrow::ArrayDataVector columns;
  for (const arrow::ArrayDataVector& each : pieces) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), types::Concatenate(each));
  }
  return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
}

void ChangeSorter::Clear() {
  slices_.clear();
  charge_ = {};
}

void ChangeSorter::Charge(int64_t bytes) { charge_.Reset(budget_, charge_.bytes() + bytes); }

}  // namespace skipstone::ducklake
