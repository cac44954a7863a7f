#include "scan/loader/window.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "runtime/buffer_pool.h"
#include "scan/take.h"

namespace skipstone::scan {
namespace {

// One column of the rows as they were read, from which each batch takes its own.
class WindowColumn {
 public:
  Status Load(const arrow::ChunkedArray& read) {
    // From this size on, slicing a value out costs less than copying it a second time.
    constexpr int64_t kWideBytes = 1 << 10;
    constexpr int64_t kMostJoinedBytes = 1 << 30;
    arrow::ArrayDataVector pieces;
    int64_t bytes = 0;
    for (const auto& chunk : read.chunks()) {
      bytes += arrow::util::TotalBufferSize(*pieces.emplace_back(chunk->data()));
      starts_.push_back(starts_.back() + chunk->length());
    }
    if (bytes < std::min(kWideBytes * starts_.back(), kMostJoinedBytes)) {
      return types::Concatenate(pieces).Value(&joined_);
    }
    pieces_ = std::move(pieces);
    return Status::OK();
  }

  Result<ArrayPtr> Take(std::span<const int64_t> rows) const {
    if (joined_) {
      const auto indices = arrow::Buffer::Wrap(rows.data(), rows.size());
      return types::TakeValues(
          joined_, arrow::ArrayData::Make(arrow::int64(), std::ssize(rows), {nullptr, indices}, 0));
    }
    arrow::ArrayVector values;
    values.reserve(rows.size());
    for (const int64_t row : rows) {
      const auto piece = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
      values.push_back(arrow::MakeArray(pieces_[piece]->Slice(row - starts_[piece], 1)));
    }
    ARROW_ASSIGN_OR_RAISE(const auto taken, arrow::Concatenate(values, runtime::BufferPool()));
    return taken->data();
  }

 private:
  ArrayPtr joined_;  // Null if the values are wide.
  arrow::ArrayDataVector pieces_;
  std::vector<int64_t> starts_ = {0};
};

}  // namespace

Result<arrow::RecordBatchVector> ReadWindow(const table::TableState& table,
                                            const plan::Query& query, const Window& window,
                                            Operation& operation) {
  std::vector<std::tuple<int64_t, int64_t, size_t>> sorted;
  sorted.reserve(window.addresses.size());
  for (const auto [file, position] : window.addresses) {
    sorted.emplace_back(file, position, sorted.size());
  }
  std::ranges::sort(sorted);
  std::vector<table::RowAddress> ascending;
  ascending.reserve(sorted.size());
  std::vector<int64_t> order(sorted.size());  // For each row of the window: where it is read.
  for (const auto& [file, position, place] : std::exchange(sorted, {})) {
    order[place] = std::ssize(ascending);
    ascending.push_back({file, position});
  }
  ARROW_ASSIGN_OR_RAISE(const auto read, TakeAddresses(table, query, ascending, operation));

  std::vector<WindowColumn> columns(order.empty() ? 0 : query.schema->num_fields());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kCpu, std::ssize(columns), 0,
                            [&](int64_t i) { return columns[i].Load(*read->columns()[i]); }));
  arrow::RecordBatchVector batches(window.ends.size());
  const auto make_batch = [&](int64_t i) -> Status {
    const int64_t first = i == 0 ? 0 : window.ends[i - 1];
    const auto rows = std::span(order).subspan(first, window.ends[i] - first);
    if (rows.empty()) return arrow::RecordBatch::MakeEmpty(query.schema).Value(&batches[i]);
    arrow::ArrayDataVector arrays;
    for (const WindowColumn& column : columns) {
      ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), column.Take(rows));
    }
    batches[i] = arrow::RecordBatch::Make(query.schema, std::ssize(rows), std::move(arrays));
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kCpu, std::ssize(batches), 1, make_batch));
  return batches;
}

}  // namespace skipstone::scan
