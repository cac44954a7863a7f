#include "skipstone/task_plan.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <span>
#include <utility>

#include "api/handles.h"
#include "plan/keyed_tasks.h"
#include "plan/packer.h"
#include "plan/planner.h"
#include "sources/ducklake/read/change_feed.h"
#include "table/relocating.h"

namespace skipstone {
namespace {

using KeyChoices = std::vector<std::vector<filter::ColumnPath>>;

Result<KeyChoices> BindKeys(const plan::Query& query, const TaskOptions& options) {
  KeyChoices choices;
  for (const std::vector<std::string>& names : options.shard_by) {
    choices.emplace_back();
    for (const std::string& name : names) {
      ARROW_ASSIGN_OR_RAISE(choices.back().emplace_back(),
                            filter::FindColumn(query.table->name_schema(), name));
    }
  }
  if (query.options.limit || !query.order.empty()) choices.clear();
  return choices;
}

// Those of which any row is wanted.
Result<std::vector<plan::FilePlan>> PlanWantedFiles(const table::TableState::Ptr& table,
                                                    const std::shared_ptr<const plan::Query>& query,
                                                    bool repeatable, Operation& operation) {
  std::vector<plan::FilePlan> files;
  plan::Planner planner(table, query, operation,
                        repeatable ? plan::RecallForTasks(*table, *query) : plan::Recall::kYes);
  while (!planner.done()) {
    ARROW_ASSIGN_OR_RAISE(std::vector<plan::FilePlan> wave, planner.NextWave());
    for (plan::FilePlan& file : wave) {
      if (std::ranges::any_of(file.groups, &plan::GroupPlan::wanted)) {
        files.push_back(std::move(file));
      }
    }
  }
  return files;
}

plan::Piece WholeFile(const plan::FilePlan& file) {
  plan::Piece piece{
      .file = file.file, .num_groups = static_cast<int>(file.groups.size()), .ends_file = true};
  for (const plan::GroupPlan& group : file.groups) {
    piece.wanted = piece.rows += group.rows;
    piece.bytes += group.bytes;
  }
  return piece;
}

int64_t SpreadTarget(std::span<const plan::FilePlan> files, int64_t target, int64_t min_tasks) {
  constexpr int64_t kSmallest = 4 << 20;
  if (min_tasks <= 1) return target;
  int64_t total = 0;
  for (const plan::FilePlan& file : files) total += WholeFile(file).bytes;
  // A little more than a share, since pieces never fill a task exactly.
  const int64_t share = total / min_tasks;
  return std::min(target, std::max(kSmallest, share + (share / 16)));
}

Result<plan::KeyedTasks> PackScan(table::TableState::Ptr table,
                                  std::shared_ptr<const plan::Query> query,
                                  const TaskOptions& options, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const int64_t target, plan::TaskTarget(options.task_bytes));
  ARROW_ASSIGN_OR_RAISE(const KeyChoices choices, BindKeys(*query, options));
  const bool is_sorted = !query->order.empty();
  if (is_sorted) {
    // Any row may come first, so the limit rules out no file.
    ARROW_ASSIGN_OR_RAISE(const plan::Projection keys, query->SortKeys());
    query = query->WithMoreOutput(keys.inputs);
  } else if (const auto feed = std::dynamic_pointer_cast<const ducklake::ChangeFeed>(table)) {
    // A feed's tasks, read one after another, give its changes in order.
    ARROW_ASSIGN_OR_RAISE(const plan::FileVerdicts files,
                          plan::JudgeFiles(*feed, *query, operation));
    ARROW_ASSIGN_OR_RAISE(table, feed->Unmixed(files.verdicts, operation));
    const auto in_order = std::make_shared<plan::Query>(*query);
    in_order->options.ordered = true;
    query = in_order;
  }
  ARROW_ASSIGN_OR_RAISE(const auto files,
                        PlanWantedFiles(table, query, options.repeatable, operation));
  for (const auto& columns : choices) {
    ARROW_ASSIGN_OR_RAISE(plan::KeyedTasks keyed,
                          plan::PackByKey(*table, columns, files, target, operation));
    if (keyed.keys) return keyed;
  }

  plan::Packer packer(SpreadTarget(files, target, options.min_tasks), query->options.ordered);
  for (const plan::FilePlan& file : files) {
    if (is_sorted) {
      packer.Add(WholeFile(file));
    } else {
      packer.Add(file);
    }
  }
  packer.Flush();
  plan::KeyedTasks result{.tasks = packer.TakeClosed()};
  result.keys = arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector()),
                                         std::ssize(result.tasks), arrow::ArrayDataVector());
  return result;
}

}  // namespace

Result<TaskPlan> PlanTasks(const Scan& whole, const TaskOptions& options) {
  const auto& scan = Access::Of(whole);
  Operation operation(scan.context);
  ARROW_ASSIGN_OR_RAISE(plan::KeyedTasks packed,
                        table::Relocating(scan.table, operation, [&](const auto& table) {
                          return PackScan(table, scan.query, options, operation);
                        }));
  TaskPlan result{.keys = std::move(packed.keys)};
  result.tasks.reserve(packed.tasks.size());
  for (plan::ReadTask& work : packed.tasks) {
    result.tasks.push_back(Access::Make<Task>(scan.query, std::move(work), scan.context));
  }
  return result;
}

Result<std::vector<Task>> Scan::Plan(std::optional<int64_t> task_bytes) const {
  if (!impl_->query->order.empty()) {
    return Error(ErrorKind::kArgument, "a scan with order_by cannot be cut into separate tasks");
  }
  ARROW_ASSIGN_OR_RAISE(TaskPlan planned, PlanTasks(*this, {.task_bytes = task_bytes}));
  return std::move(planned.tasks);
}

}  // namespace skipstone
