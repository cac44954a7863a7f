// Plans, and their tasks.
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/handles.h"
#include "c/handles.h"
#include "c/options.h"
#include "c/stream.h"

namespace skipstone::c {
namespace {

std::vector<std::vector<std::string>> ShardKeysOf(Options& given) {
  std::vector<std::vector<std::string>> keys;
  if (auto first = given.List("shard_by"); !first.empty()) keys.push_back(std::move(first));
  std::optional<std::string> last;
  for (auto& [name, column] : given.Named("shard_by.")) {
    if (name != last) keys.emplace_back();
    keys.back().push_back(std::move(column));
    last = std::move(name);
  }
  return keys;
}

}  // namespace
}  // namespace skipstone::c

using namespace skipstone;
using namespace skipstone::c;

struct skipstone_plan : Handle<TaskPlan> {};

skipstone_code skipstone_scan_plan(const skipstone_scan* scan, const skipstone_option* options,
                                   size_t n_options, skipstone_plan** out,
                                   skipstone_error** error) {
  return Call(scan, {out}, error, [&] {
    Options given(options, n_options);
    const TaskOptions wanted{.task_bytes = given.Integer("task_bytes"),
                             .min_tasks = given.Integer("min_tasks").value_or(1),
                             .shard_by = ShardKeysOf(given),
                             .repeatable = given.Boolean("repeatable").value_or(true)};
    const bool cut = given.Boolean("cut_to_limit").value_or(false);
    ARROW_RETURN_NOT_OK(given.Check());
    ARROW_ASSIGN_OR_RAISE(TaskPlan plan, PlanTasks(scan->value, wanted));
    if (cut) {
      ARROW_ASSIGN_OR_RAISE(plan.tasks, CutToLimit(std::move(plan.tasks)));
      plan.keys = plan.keys->Slice(0, std::ssize(plan.tasks));
    }
    return PutHandle(Result<TaskPlan>(std::move(plan)), *scan, out);
  });
}

size_t skipstone_plan_size(const skipstone_plan* plan) {
  return plan != nullptr ? plan->value.tasks.size() : 0;
}

skipstone_code skipstone_plan_keys(const skipstone_plan* plan, const skipstone_option* options,
                                   size_t n_options, ArrowSchema* type, ArrowArray* keys,
                                   skipstone_error** error) {
  return Call(plan, {type, keys}, error, [&] {
    Options given(options, n_options);
    const std::optional<Host> host = given.ForHost();
    ARROW_RETURN_NOT_OK(given.Check());
    std::shared_ptr<arrow::RecordBatch> batch = plan->value.keys;
    if (host) {
      ARROW_ASSIGN_OR_RAISE(const auto schema, HostSchema(*batch->schema(), *host));
      ARROW_ASSIGN_OR_RAISE(batch, CastForHost(*batch, schema));
    }
    return arrow::ExportRecordBatch(*batch, keys, type);
  });
}

skipstone_code skipstone_plan_task(const skipstone_plan* plan, size_t index, skipstone_task** out,
                                   skipstone_error** error) {
  return Call(plan, {out}, error, [&] {
    const std::vector<Task>& tasks = plan->value.tasks;
    if (index >= tasks.size()) {
      return Error(ErrorKind::kArgument, "no task ", index, " in a plan of ", tasks.size());
    }
    return PutHandle(Result<Task>(tasks[index]), *plan, out);
  });
}

void skipstone_plan_free(skipstone_plan* plan) { delete plan; }

int64_t skipstone_task_rows(const skipstone_task* task) {
  return task != nullptr ? task->value.num_rows().value_or(-1) : -1;
}

int64_t skipstone_task_most_rows(const skipstone_task* task) {
  if (task == nullptr) return 0;
  int64_t rows = 0;
  for (const plan::Piece& piece : Access::Of(task->value).work.pieces) rows += piece.wanted;
  return rows;
}

int64_t skipstone_task_bytes(const skipstone_task* task) {
  return task != nullptr ? task->value.bytes() : 0;
}

skipstone_code skipstone_task_stream(const skipstone_task* task, const skipstone_option* options,
                                     size_t n_options, ArrowArrayStream* out, skipstone_run** run,
                                     skipstone_error** error) {
  return Call(task, {out}, error, [&] {
    const auto start = [&] { return task->value.ToBatches(); };
    return PutRun(start, task->cancels, options, n_options, out, run);
  });
}

skipstone_code skipstone_task_serialize(const skipstone_task* task, skipstone_buffer* out,
                                        skipstone_error** error) {
  return Call(task, {out}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const std::string bytes, task->value.Serialize());
    return PutBuffer(bytes, out);
  });
}

skipstone_code skipstone_task_deserialize(const skipstone_context* context, skipstone_string bytes,
                                          skipstone_task** out, skipstone_error** error) {
  context = OrDefault(context);
  return Call(context, {out}, error, [&] {
    return PutHandle(Task::Deserialize(View(bytes), context->value), *context, out);
  });
}

void skipstone_task_free(skipstone_task* task) { delete task; }
