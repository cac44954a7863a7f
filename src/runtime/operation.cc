#include "runtime/operation.h"

#include <algorithm>
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/short_lock.h"
#include "runtime/thread_budget.h"

namespace skipstone::runtime {
namespace {

using Clock = std::chrono::steady_clock;

thread_local Operation* working_for = nullptr;
std::atomic<bool (*)()> process_interrupt_hook = nullptr;

std::shared_ptr<Context> OrDefault(std::shared_ptr<Context> context) {
  if (!context) context = Context::Default();
  return context;
}

// Shared with the helpers, which may start after the loop has ended. They touch `body` only while
// they are counted in `active`, and the caller waits for those.
struct Loop {
  const std::function<Status(int64_t)>* body = nullptr;
  int64_t count = 0;
  std::atomic<int64_t> next = 0;

  std::mutex mutex;
  std::condition_variable idle;
  int active = 0;
  int64_t failed_index = 0;
  Status failure;

  template <typename BeforeEach>
  void Work(const BeforeEach& before_each) {
    for (int64_t index = next++; index < count; index = next++) {
      before_each();
      Status status = CatchExceptions([&] { return (*body)(index); });
      if (status.ok()) continue;
      next = count;
      const std::scoped_lock lock(mutex);
      if (failure.ok() || index < failed_index) {
        failure = std::move(status);
        failed_index = index;
      }
    }
  }

  void Help() {
    std::unique_lock lock(mutex);
    if (next >= count) return;
    ++active;
    lock.unlock();
    Work([] {});
    lock.lock();
    if (--active == 0) idle.notify_one();
  }
};

}  // namespace

Operation::Operation(std::shared_ptr<Context> context)
    : context_(OrDefault(std::move(context))), next_poll_(Clock::now() + kPollInterval) {}

Operation::~Operation() { FlushWarnings(); }

const ThreadPool& Operation::threads(Pool pool) const {
  if (remote_) return runtime().remote;
  return pool == Pool::kCpu ? runtime().cpu : runtime().io;
}

void Operation::Count(Counter counter, int64_t amount) {
  counters_.Add(counter, amount);
  runtime().totals.Add(counter, amount);
}

void Operation::CountOnce(Counter counter, const std::string& path) {
  const ShortLock lock(this);
  if (counted_paths_.insert(path).second) Count(counter);
}

void Operation::Warn(const std::string& topic, std::string message) {
  const ShortLock lock(this);
  if (!topics_.insert(topic).second) return;
  warnings_.push_back(std::move(message));
  has_warnings_ = true;
}

void Operation::Log(std::string message) {
  if (!runtime().options.on_log) return;
  const ShortLock lock(this);
  if (!topics_.insert(message).second) return;
  logs_.push_back(std::move(message));
  has_warnings_ = true;
}

void Operation::FlushWarnings() {
  if (!has_warnings_ || OnPoolThread()) return;
  std::vector<std::string> warnings;
  std::vector<std::string> logs;
  {
    const ShortLock lock(this);
    warnings.swap(warnings_);
    logs.swap(logs_);
    has_warnings_ = false;
  }
  for (const std::string& message : logs) runtime().options.on_log(message);
  for (std::string& warning : warnings) {
    if (const auto& hook = runtime().options.on_warning) {
      hook(warning);
    } else {
      std::ranges::replace_if(warning, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
      std::cerr << "skipstone: warning: " << warning << '\n';
    }
  }
}

Status Operation::Poll() {
  if (IsShutDown()) return Error(ErrorKind::kCancelled, "Skipstone has been shut down");
  const auto& interrupted = runtime().options.interrupted;
  if (!cancelled_ && interrupted && !OnPoolThread() && Clock::now() >= next_poll_.load()) {
    if (interrupted()) Cancel();
    next_poll_ = Clock::now() + kPollInterval;
  }
  return cancelled_ ? Error(ErrorKind::kCancelled, "interrupted") : Status::OK();
}

Status Operation::ParallelFor(Pool pool, int64_t count, int64_t helpers,
                              const std::function<Status(int64_t)>& body) {
  const std::function<Status(int64_t)> polled = [&](int64_t index) {
    ARROW_RETURN_NOT_OK(Poll());
    const Scope scope(*this);
    return body(index);
  };
  const auto loop = std::make_shared<Loop>();
  loop->body = &polled;
  loop->count = count;

  // Waking a thread costs about this much, so one more is worth it each time this has passed.
  constexpr std::chrono::microseconds kWakeCost(50);
  const Clock::time_point start = Clock::now();
  int64_t started = 0;
  loop->Work([&] {
    const ThreadPool& threads = this->threads(pool);
    const int64_t most = std::min<int64_t>(threads.size() - 1, count - loop->next);
    if (started >= most) return;
    const int64_t wanted =
        remote_ ? most : std::min(most, helpers + ((Clock::now() - start) / kWakeCost));
    // Should a helper fail to start, this thread does its share.
    for (; started < wanted; ++started) std::ignore = threads.Spawn([loop] { loop->Help(); });
  });

  std::unique_lock lock(loop->mutex);
  Status waited;
  // Only this thread can notice an interrupt, and the helpers learn of it from their own polls.
  while (!loop->idle.wait_for(lock, kPollInterval, [&] { return loop->active == 0; })) {
    lock.unlock();
    waited = Poll();
    lock.lock();
  }
  return loop->failure & waited;
}

Operation::Scope::Scope(Operation& operation) : outer_(std::exchange(working_for, &operation)) {}

Operation::Scope::~Scope() { working_for = outer_; }

Status PollThisThread() {
  if (working_for != nullptr) return working_for->Poll();
  const auto hook = process_interrupt_hook.load();
  const bool interrupted = hook != nullptr && !OnPoolThread() && hook();
  return interrupted ? Error(ErrorKind::kCancelled, "interrupted") : Status::OK();
}

const MemoryBudget* BudgetOfThisThread() {
  return working_for == nullptr ? nullptr : &working_for->runtime().budget;
}

void SetProcessInterruptHook(bool (*interrupted)()) { process_interrupt_hook = interrupted; }

}  // namespace skipstone::runtime
