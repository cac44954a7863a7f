#include "skipstone/gather.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <utility>

#include "api/handles.h"
#include "scan/adaptive_gather.h"

namespace skipstone {
namespace {

// Halves the rows where Arrow's 32-bit offsets cannot hold them in one batch.
Status AppendBatches(const scan::RowStore& store, std::span<const scan::Slot> slots,
                     const std::shared_ptr<arrow::Schema>& schema, arrow::RecordBatchVector& out) {
  arrow::ArrayDataVector columns;
  for (int i = 0; i < schema->num_fields(); ++i) {
    Result<ArrayPtr> column = store.Take(i, slots);
    if ((column.status().IsCapacityError() || column.status().IsInvalid()) && slots.size() > 1) {
      ARROW_RETURN_NOT_OK(AppendBatches(store, slots.first(slots.size() / 2), schema, out));
      return AppendBatches(store, slots.subspan(slots.size() / 2), schema, out);
    }
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), std::move(column));
  }
  out.push_back(arrow::RecordBatch::Make(schema, std::ssize(slots), std::move(columns)));
  return Status::OK();
}

}  // namespace

struct Gather::Impl {
  std::shared_ptr<Context> context;  // Outlives the reservations in `gather`.
  std::shared_ptr<scan::AdaptiveGather> gather;
};

Result<Gather> Table::Gather(const GatherOptions& options) const {
  if (options.expected_rows < 0) {
    return Error(ErrorKind::kArgument, "expected_rows is ", options.expected_rows,
                 "; it cannot be negative");
  }
  ARROW_ASSIGN_OR_RAISE(auto gather, scan::AdaptiveGather::Make(impl_->state.Get(), options));
  return Access::Make<skipstone::Gather>(impl_->context, std::move(gather));
}

std::shared_ptr<arrow::Schema> Gather::schema() const { return impl_->gather->schema(); }

GatherReport Gather::report() const { return impl_->gather->report(); }

Result<std::shared_ptr<arrow::Table>> Gather::Take(std::span<const int64_t> row_ids) const {
  Operation operation(impl_->context);
  return CatchExceptions([&]() -> Result<std::shared_ptr<arrow::Table>> {
    ARROW_ASSIGN_OR_RAISE(const scan::StoredRows rows,
                          impl_->gather->FetchMatching(row_ids, operation));
    arrow::RecordBatchVector batches;
    ARROW_RETURN_NOT_OK(AppendBatches(*rows.store, rows.slots, schema(), batches));
    return arrow::Table::FromRecordBatches(schema(), batches);
  });
}

}  // namespace skipstone
