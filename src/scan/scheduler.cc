#include "scan/scheduler.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "plan/packer.h"

namespace skipstone::scan {
namespace {

// Threads of one process share tasks cheaply, and small ones keep all of them busy to the end.
constexpr int64_t kLocalTaskBytes = 1 << 20;
constexpr int64_t kLargestBatch = 16 << 20;
constexpr int64_t kBatchOverhead = 1 << 10;

}  // namespace

Scheduler::Scheduler(std::shared_ptr<const plan::Query> query,
                     const std::shared_ptr<const table::TableState>& table,
                     const std::shared_ptr<const plan::ReadTask>& task, Operation& operation)
    : query_(std::move(query)),
      operation_(operation),
      limit_(query_->options.limit.value_or(INT64_MAX)),
      ordered_(query_->options.ordered || !table) {
  if (table) {
    planner_.emplace(table, query_, operation);
  } else if (!task->pieces.empty()) {
    Enqueue(*task);
  }
}

int64_t Scheduler::batch_bytes() const {
  const int64_t budget = operation_.runtime().budget.limit();
  return std::clamp<int64_t>(budget / 16 / threads(), 32 << 10, kLargestBatch);
}

int64_t Scheduler::max_queued_bytes() const {
  const runtime::Runtime& runtime = operation_.runtime();
  return std::min(runtime.budget.limit() / 4, 2 * batch_bytes() * threads());
}

// A task reads its pieces in turn, which in an object store would be one wait after another.
void Scheduler::Enqueue(plan::ReadTask task) {
  const auto is_remote = [](const plan::Piece& piece) {
    return io::IsRemote(piece.file->identity.path);
  };
  if (std::ranges::none_of(task.pieces, is_remote)) {
    waiting_.push_back(std::make_shared<plan::ReadTask>(std::move(task)));
    return;
  }
  operation_.NoteRemote();
  for (plan::Piece& piece : task.pieces) {
    // There a row group's column chunks are fetched whole.
    piece.working_bytes += piece.bytes / std::max(piece.num_groups, 1);
    waiting_.push_back(std::make_shared<plan::ReadTask>(plan::ReadTask{{piece}, piece.bytes}));
  }
}

bool Scheduler::Halted() const { return stopped_ || !failure_.ok() || rows_published_ >= limit_; }

bool Scheduler::HasRoom() const {
  return unbounded_ ||
         (queued_bytes_ < max_queued_bytes() && operation_.runtime().budget.Fits(batch_bytes()));
}

bool Scheduler::CanPlan() const {
  if (!planner_ || planning_) return false;
  // Under a limit, the rows in hand may turn out to be enough.
  if (query_->options.limit) return waiting_.empty() && std::ssize(slots_) < threads();
  return std::ssize(waiting_) < 2 * threads();
}

bool Scheduler::CanStartTask() const {
  if (waiting_.empty()) return false;
  if (slots_.empty() && ready_.empty()) return true;  // Whatever the budget, the scan must go on.
  return HasRoom() &&
         operation_.runtime().budget.Fits(waiting_.front()->working_bytes() + batch_bytes());
}

Scheduler::Slots::iterator Scheduler::FindResumable() {
  const auto idle = [](const Slot& slot) { return slot.reader && !slot.running; };
  if (HasRoom()) return std::ranges::find_if(slots_, idle);
  const bool starved = ready_.empty() && !slots_.empty() && idle(slots_.front());
  return starved ? slots_.begin() : slots_.end();
}

// A hint, for calling helpers.
bool Scheduler::HasStep() {
  return !Halted() && (FindResumable() != slots_.end() || CanStartTask() || CanPlan());
}

// Others charge the budget without our mutex, so a step that fitted a moment ago may not fit now.
// Each question is therefore asked only once.
bool Scheduler::DoStep(Lock& lock) {
  if (Halted() || running_ >= threads()) return false;
  const bool can_plan = CanPlan();
  auto slot = FindResumable();
  // Reading goes first, unless another thread is reading and the tasks are running low.
  if (slot == slots_.end() && !(running_ > 0 && can_plan) && CanStartTask()) {
    slot = slots_.emplace(slots_.end());
    slot->working = runtime::Reservation(operation_.runtime().budget,
                                         waiting_.front()->working_bytes() + batch_bytes());
    slot->reader = std::make_unique<TaskReader>(*query_, std::move(waiting_.front()), operation_);
    waiting_.pop_front();
  }
  if (slot == slots_.end() && !can_plan) return false;
  ++running_;
  const Operation::Scope scope(operation_);
  if (slot != slots_.end()) {
    Read(lock, slot);
  } else {
    Plan(lock);
  }
  --running_;
  changed_.notify_all();
  return true;
}

void Scheduler::Plan(Lock& lock) {
  planning_ = true;
  CallHelper();
  lock.unlock();
  plan::Packer packer(kLocalTaskBytes, query_->options.ordered);
  int64_t files_to_read = 0;
  const Status planned = CatchExceptions([&] {
    ARROW_ASSIGN_OR_RAISE(const std::vector<plan::FilePlan> wave, planner_->NextWave());
    for (const plan::FilePlan& file : wave) {
      packer.Add(file);
      files_to_read += std::ranges::any_of(file.groups, &plan::GroupPlan::wanted);
    }
    packer.Flush();
    return Status::OK();
  });
  lock.lock();

  planning_ = false;
  failure_ &= planned;
  for (plan::ReadTask& task : packer.TakeClosed()) Enqueue(std::move(task));
  const int64_t before = std::exchange(files_settled_, planner_->files_settled());
  files_done_ += files_settled_ - before - files_to_read;
  if (planner_->done()) planner_.reset();
}

void Scheduler::Read(Lock& lock, Slots::iterator slot) {
  slot->running = true;
  const BatchLimits limits{.rows = limit_ - rows_published_,
                           .bytes = batch_bytes(),
                           .parallel = operation_.remote() || (running_ < threads() && !HasStep())};
  const bool bounded = !unbounded_ && !make_sink_;
  CallHelper();
  lock.unlock();

  const int64_t files_before = slot->reader->files_done();
  auto batch = CatchExceptions([&] { return slot->reader->Next(limits); });
  files_done_ += slot->reader->files_done() - files_before;
  const bool has_rows = batch.ok() && *batch && (*batch)->num_rows() > 0;
  const int64_t bytes =
      has_rows && bounded ? arrow::util::TotalBufferSize(**batch) + kBatchOverhead : 0;
  lock.lock();

  failure_ &= batch.status();
  if (has_rows) rows_found_ += (*batch)->num_rows();
  if (has_rows && make_sink_) {
    const Status fed = Feed(lock, **batch);
    failure_ &= fed;
  }
  slot->running = false;
  if (slot->reader->done()) {
    slot->reader.reset();
    slot->working = {};
  }
  if (has_rows && !make_sink_) {
    queued_bytes_ += bytes;
    slot->ready.push_back(
        {*std::move(batch), runtime::Reservation(operation_.runtime().budget, bytes)});
  }
  Publish(ordered_ ? slots_.begin() : slot);
}

Status Scheduler::Feed(Lock& lock, const arrow::RecordBatch& batch) {
  std::unique_ptr<ops::Sink> sink;
  if (!idle_sinks_.empty()) {
    sink = std::move(idle_sinks_.back());
    idle_sinks_.pop_back();
  }
  lock.unlock();
  Status status = CatchExceptions([&] {
    if (!sink) sink = make_sink_();
    ARROW_ASSIGN_OR_RAISE(const auto columns, ops::VectorsOf(batch.column_data()));
    return sink->Consume(columns, batch.num_rows());
  });
  lock.lock();
  idle_sinks_.push_back(std::move(sink));
  return status;
}

// Hands the batches of `slot` to the consumer. In an ordered scan, the next slot's turn comes when
// this one has ended.
void Scheduler::Publish(Slots::iterator slot) {
  while (slot != slots_.end()) {
    for (Ready& ready : slot->ready) {
      rows_published_ += ready.batch->num_rows();
      ready_.push_back(std::move(ready));
    }
    slot->ready.clear();
    if (slot->reader) return;
    slot = slots_.erase(slot);
    if (!ordered_) return;
  }
}

// Each step calls one helper, whose own step calls the next.
void Scheduler::CallHelper() {
  if (running_ + called_ >= threads() || !HasStep()) return;
  called_ += operation_.threads(runtime::Pool::kCpu)
                 .Spawn([self = shared_from_this()] { self->Help(); })
                 .ok();
}

// May start long after Stop(), when the operation is gone. Halted() is then all that it touches.
void Scheduler::Help() {
  Lock lock(mutex_);
  --called_;
  while (DoStep(lock)) {
  }
}

Result<std::shared_ptr<arrow::RecordBatch>> Scheduler::Next() {
  for (;;) {
    // The hooks may take other locks, such as Python's, so they run without ours.
    ARROW_RETURN_NOT_OK(operation_.Poll());
    operation_.FlushWarnings();
    Lock lock(mutex_);
    if (rows_published_ < limit_) ARROW_RETURN_NOT_OK(failure_);
    if (!ready_.empty()) {
      Ready ready = std::move(ready_.front());
      ready_.pop_front();
      queued_bytes_ -= ready.charge.bytes();
      ready.charge = {};
      if (!unbounded_) CallHelper();
      return std::move(ready.batch);
    }
    if (Halted() || (!planner_ && waiting_.empty() && slots_.empty())) return nullptr;
    if (!DoStep(lock)) changed_.wait_for(lock, Operation::kPollInterval);
  }
}

Result<Scheduler::Sinks> Scheduler::Drain(std::function<std::unique_ptr<ops::Sink>()> make_sink,
                                          plan::ZoneTaker* taker) {
  make_sink_ = std::move(make_sink);
  planner_->OfferZonesTo(taker);
  ARROW_RETURN_NOT_OK(Next().status());
  const Lock lock(mutex_);
  return std::move(idle_sinks_);
}

void Scheduler::SetUnbounded() {
  const Lock lock(mutex_);
  unbounded_ = true;
}

void Scheduler::Stop() {
  Lock lock(mutex_);
  stopped_ = true;
  changed_.wait(lock, [this] { return running_ == 0; });
  planner_.reset();
  waiting_.clear();
  slots_.clear();
  ready_.clear();
  idle_sinks_.clear();
  make_sink_ = nullptr;
  query_.reset();
}

}  // namespace skipstone::scan
