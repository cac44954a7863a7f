#include "skipstone/scan.h"

#include <utility>
#include <vector>

#include "api/handles.h"
#include "plan/explain.h"
#include "scan/scan_run.h"
#include "scan/top_rows.h"
#include "scan/verify.h"
#include "sources/ducklake/read/feed_run.h"
#include "table/column_source.h"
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
  std::shared_ptr<const plan::Query> query = impl_->query;
  const bool top_rows = !query->order.empty() && query->options.limit;
  if (!query->order.empty()) {
    ARROW_ASSIGN_OR_RAISE(plan::Projection keys, query->SortKeys());
    std::erase_if(keys.inputs,
                  [](const auto& key) { return key.indices[0] == table::kPositionIndex; });
    // This also drops the limit: what that skips depends on rows, and explaining reads none.
    query = query->WithMoreOutput(keys.inputs);
  }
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
