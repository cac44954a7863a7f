// Plans, and their tasks.
#include <optional>
#include <string>
#include <vector>

#include "c/handles.h"
#include "c/options.h"
#include "c/stream.h"

using namespace skipstone;
using namespace skipstone::c;

struct skipstone_plan : Handle<std::vector<Task>> {};

skipstone_code skipstone_scan_plan(const skipstone_scan* scan, const skipstone_option* options,
                                   size_t n_options, skipstone_plan** out,
                                   skipstone_error** error) {
  return Call(scan, {out}, error, [&] {
    Options given(options, n_options);
    const std::optional<int64_t> task_bytes = given.Integer("task_bytes");
    ARROW_RETURN_NOT_OK(given.Check());
    return PutHandle(scan->value.Plan(task_bytes), *scan, out);
  });
}

size_t skipstone_plan_size(const skipstone_plan* plan) {
  return plan != nullptr ? plan->value.size() : 0;
}

skipstone_code skipstone_plan_task(const skipstone_plan* plan, size_t index, skipstone_task** out,
                                   skipstone_error** error) {
  return Call(plan, {out}, error, [&] {
    if (index >= plan->value.size()) {
      return Error(ErrorKind::kArgument, "no task ", index, " in a plan of ", plan->value.size());
    }
    return PutHandle(Result<Task>(plan->value[index]), *plan, out);
  });
}

void skipstone_plan_free(skipstone_plan* plan) { delete plan; }

int64_t skipstone_task_rows(const skipstone_task* task) {
  return task != nullptr ? task->value.num_rows().value_or(-1) : -1;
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
