#include "api/handles.h"
#include "scan/aggregate.h"
#include "skipstone/scan.h"
#include "table/relocating.h"

namespace skipstone {

Result<std::shared_ptr<arrow::Table>> Scan::Aggregate(const AggregateOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(const auto aggregation, plan::Aggregation::Make(*impl_->query, options));
  Operation operation(impl_->context);
  if (aggregation.query->options.limit) {
    ARROW_ASSIGN_OR_RAISE(
        const auto run,
        Access::Make<Scan>(impl_->table, aggregation.query, impl_->context).ToBatches());
    return CatchExceptions([&] { return scan::AggregateBatches(aggregation, *run, operation); });
  }
  return table::Relocating(impl_->table, operation, [&](const auto& table) {
    return scan::AggregateTable(aggregation, table, operation);
  });
}

}  // namespace skipstone
