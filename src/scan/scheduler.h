// Runs planning and reading on the CPU pool, ahead of a consumer and within the memory budget.
#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "ops/sink.h"
#include "plan/planner.h"
#include "scan/task_reader.h"

namespace skipstone::scan {

// Work comes in steps: one wave of planning, or one batch of a task. No pool thread ever waits for
// the consumer. When there is no room for more batches it leaves its task and returns to the pool,
// so a scan that nobody reads holds no thread. The consumer does steps too, instead of waiting,
// which keeps a small query on one thread.
//
// One thread at a time calls Next(), Drain(), SetUnbounded() and Stop().
class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  using Sinks = std::vector<std::unique_ptr<ops::Sink>>;

  // Plans `table`, or if that is null reads `task`.
  // REQUIRES: `operation` lives until Stop() has returned.
  Scheduler(std::shared_ptr<const plan::Query> query,
            const std::shared_ptr<const table::TableState>& table,
            const std::shared_ptr<const plan::ReadTask>& task, Operation& operation);

  // Null at the end. The last batches may go past the query's limit.
  Result<std::shared_ptr<arrow::RecordBatch>> Next();
  // In place of Next(): reads everything, and gives each batch to a sink on the thread that read
  // it. Returns the sinks, of which it makes one whenever all are busy. `taker` may be null.
  // REQUIRES: it plans a table, and the query has no limit.
  Result<Sinks> Drain(std::function<std::unique_ptr<ops::Sink>()> make_sink,
                      plan::ZoneTaker* taker);
  // From now on batches are the consumer's memory, and wait for nothing.
  void SetUnbounded();
  // Waits for the steps that are running, and frees everything.
  void Stop();

  int64_t files_done() const { return files_done_; }
  int64_t rows_found() const { return rows_found_; }

 private:
  struct Ready {
    std::shared_ptr<arrow::RecordBatch> batch;
    runtime::Reservation charge;
  };
  // A task that has been started.
  struct Slot {
    std::unique_ptr<TaskReader> reader;  // Null once the task is read.
    runtime::Reservation working;
    std::deque<Ready> ready;  // Only for an ordered scan, until the slots before it are gone.
    bool running = false;
  };
  using Slots = std::list<Slot>;
  using Lock = std::unique_lock<std::mutex>;

  // These three change when the operation turns out to read from an object store.
  int threads() const { return operation_.threads(runtime::Pool::kCpu).size(); }
  int64_t batch_bytes() const;
  int64_t max_queued_bytes() const;

  void Enqueue(plan::ReadTask task);

  // All of these need the mutex. Those given the lock release it while they work.
  bool Halted() const;
  bool HasRoom() const;
  bool CanPlan() const;
  bool CanStartTask() const;
  Slots::iterator FindResumable();
  bool HasStep();
  bool DoStep(Lock& lock);
  void Plan(Lock& lock);
  void Read(Lock& lock, Slots::iterator slot);
  Status Feed(Lock& lock, const arrow::RecordBatch& batch);
  void Publish(Slots::iterator slot);
  void CallHelper();
  void Help();

  std::shared_ptr<const plan::Query> query_;
  Operation& operation_;
  int64_t limit_;
  // A task's rows always are: a host that retries it may keep what the first attempt gave.
  bool ordered_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<plan::Planner> planner_;  // Unset once planning is over.
  bool planning_ = false;
  int64_t files_settled_ = 0;
  std::deque<std::shared_ptr<const plan::ReadTask>> waiting_;
  Slots slots_;  // In the order of the plan.
  std::deque<Ready> ready_;
  std::function<std::unique_ptr<ops::Sink>()> make_sink_;  // Set only while it drains.
  Sinks idle_sinks_;
  int64_t queued_bytes_ = 0;
  int64_t rows_published_ = 0;
  int running_ = 0;  // Steps.
  int called_ = 0;   // Helpers that have yet to start.
  bool unbounded_ = false;
  bool stopped_ = false;
  Status failure_;

  std::atomic<int64_t> files_done_ = 0;
  std::atomic<int64_t> rows_found_ = 0;
};

}  // namespace skipstone::scan
