#include "skipstone/scan.h"

#include <utility>

#include "plan/explain.h"
#include "plan/packer.h"
#include "plan/planner.h"
#include "scan/scan_run.h"
#include "scan/top_rows.h"
#include "scan/verify.h"
#include "sources/ducklake/read/feed_run.h"
#include "table/relocating.h"

namespace skipstone {
namespace {

Result<std::vector<plan::ReadTask>> PlanTasks(std::shared_ptr<const table::TableState> table,
                                              std::shared_ptr<const plan::Query> query,
                                              int64_t task_bytes, Operation& operation) {
  // A feed's tasks, read one after another, give its changes in order.
  if (const auto feed = std::dynamic_pointer_cast<const ducklake::ChangeFeed>(table)) {
    ARROW_ASSIGN_OR_RAISE(const plan::FileVerdicts files,
                          plan::JudgeFiles(*feed, *query, operation));
    ARROW_ASSIGN_OR_RAISE(table, feed->Unmixed(files.verdicts, operation));
    const auto in_order = std::make_shared<plan::Query>(*query);
    in_order->options.ordered = true;
    query = in_order;
  }
  plan::Planner planner(std::move(table), query, operation,
                        query->options.limit ? plan::Recall::kNo : plan::Recall::kYes);
  plan::Packer packer(task_bytes, query->options.ordered);
  while (!planner.done()) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<plan::FilePlan> wave, planner.NextWave());
    for (const plan::FilePlan& file : wave) packer.Add(file);
  }
  packer.Flush();
  return packer.TakeClosed();
}

}  // namespace

Scan::Scan(std::shared_ptr<const table::TableState> table, std::shared_ptr<const plan::Query> query,
           std::shared_ptr<Context> context)
    : table_(std::move(table)), query_(std::move(query)), context_(std::move(context)) {}

std::shared_ptr<arrow::Schema> Scan::schema() const { return query_->schema; }

Result<std::shared_ptr<arrow::Table>> Scan::ToArrow() const {
  ARROW_ASSIGN_OR_RAISE(const auto run, ToBatches());
  return run->ReadAll();
}

Result<std::shared_ptr<Run>> Scan::ToBatches() const {
  if (query_->order.empty() && !query_->output.empty()) {
    if (auto feed = std::dynamic_pointer_cast<const ducklake::ChangeFeed>(table_)) {
      return ducklake::RunFeed(query_, std::move(feed), context_);
    }
  }
  return (query_->order.empty() ? scan::RunScan : scan::RunTopRows)(query_, table_, context_);
}

Result<int64_t> Scan::Count() const { return scan::CountRows(*query_, table_, context_); }

Result<std::shared_ptr<Run>> Scan::ToCounts() const {
  return scan::RunScan(query_->WithoutOutput(), table_, context_);
}

Result<Explanation> Scan::Explain() const {
  // What a sorted scan's limit skips depends on rows, and explaining reads none.
  const bool top_rows = !query_->order.empty() && query_->options.limit;
  const auto query = std::make_shared<plan::Query>(*query_);
  if (top_rows) query->options.limit.reset();
  Operation operation(context_);
  auto result = table::Relocating(
      table_, operation, [&](const auto& table) { return plan::Explain(table, query, operation); });
  if (result.ok() && top_rows) {
    result->notes.emplace_back(
        "A run also skips the zones that cannot beat the rows it has found.");
  }
  return result;
}

Result<Verification> Scan::Verify() const {
  Operation operation(context_);
  return table::Relocating(
      table_, operation, [&](const auto& table) { return scan::Verify(table, *query_, context_); });
}

Result<std::vector<Task>> Scan::Plan(std::optional<int64_t> task_bytes) const {
  if (!query_->order.empty()) {
    return Error(ErrorKind::kArgument, "a scan with order_by cannot be cut into separate tasks");
  }
  ARROW_ASSIGN_OR_RAISE(const int64_t target, plan::TaskTarget(task_bytes));
  Operation operation(context_);
  ARROW_ASSIGN_OR_RAISE(auto planned, table::Relocating(table_, operation, [&](const auto& table) {
                          return PlanTasks(table, query_, target, operation);
                        }));
  std::vector<Task> tasks;
  tasks.reserve(planned.size());
  for (plan::ReadTask& work : planned) {
    tasks.emplace_back(query_, std::make_shared<plan::ReadTask>(std::move(work)), context_);
  }
  return tasks;
}

}  // namespace skipstone
