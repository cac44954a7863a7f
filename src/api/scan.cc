#include "skipstone/scan.h"

#include <utility>

#include "api/handles.h"
#include "plan/explain.h"
#include "scan/scan_run.h"
#include "scan/top_rows.h"
#include "scan/verify.h"
#include "sources/ducklake/read/feed_run.h"
#include "table/relocating.h"

namespace skipstone {

std::shared_ptr<arrow::Schema> Scan::schema() const { return impl_->query->schema; }

Result<std::shared_ptr<arrow::Table>> Scan::ToArrow() const {
  ARROW_ASSIGN_OR_RAISE(const auto run, ToBatches());
  return run->ReadAll();
}

Result<std::shared_ptr<Run>> Scan::ToBatches() const {
  if (impl_->query->order.empty() && !impl_->query->output.empty()) {
    if (auto feed = std::dynamic_pointer_cast<const ducklake::ChangeFeed>(impl_->table)) {
      return ducklake::RunFeed(impl_->query, std::move(feed), impl_->context);
    }
  }
  return (impl_->query->order.empty() ? scan::RunScan : scan::RunTopRows)(
      impl_->query, impl_->table, impl_->context);
}

Result<int64_t> Scan::Count() const {
  return scan::CountRows(*impl_->query, impl_->table, impl_->context);
}

Result<std::shared_ptr<Run>> Scan::ToCounts() const {
  return scan::RunScan(impl_->query->WithoutOutput(), impl_->table, impl_->context);
}

Result<Explanation> Scan::Explain() const {
  // What a sorted scan's limit skips depends on rows, and explaining reads none.
  const bool top_rows = !impl_->query->order.empty() && impl_->query->options.limit;
  const auto query = std::make_shared<plan::Query>(*impl_->query);
  if (top_rows) query->options.limit.reset();
  Operation operation(impl_->context);
  auto result = table::Relocating(impl_->table, operation, [&](const auto& table) {
    return plan::Explain(table, query, operation);
  });
  if (result.ok() && top_rows) {
    result->notes.emplace_back(
        "A run also skips the zones that cannot beat the rows it has found.");
  }
  return result;
}

Result<Verification> Scan::Verify() const {
  Operation operation(impl_->context);
  return table::Relocating(impl_->table, operation, [&](const auto& table) {
    return scan::Verify(table, *impl_->query, impl_->context);
  });
}

}  // namespace skipstone
