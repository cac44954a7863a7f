#include "runtime/runtime.h"

#include <arrow/util/thread_pool.h>
#include <pthread.h>

#include <chrono>
#include <thread>
#include <utility>

namespace skipstone::runtime {
namespace {

thread_local bool on_pool_thread = false;
std::atomic<bool> shut_down = false;
std::atomic<int> running_jobs = 0;

}  // namespace

Stats Counters::Snapshot() const {
  const auto get = [this](Counter counter) { return values_[static_cast<size_t>(counter)].load(); };
  return {.data_files_opened = get(Counter::kDataFilesOpened),
          .delete_files_opened = get(Counter::kDeleteFilesOpened),
          .footers_read = get(Counter::kFootersRead),
          .pages_read = get(Counter::kPagesRead),
          .read_calls = get(Counter::kReadCalls),
          .bytes_read = get(Counter::kBytesRead),
          .fallback_decodes = get(Counter::kFallbackDecodes),
          .bytes_written = get(Counter::kBytesWritten),
          .manifests_read = get(Counter::kManifestsRead)};
}

Result<ThreadPool> ThreadPool::Make(int threads) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { running_jobs = 0; });
  ThreadPool pool;
  ARROW_ASSIGN_OR_RAISE(pool.pool_, arrow::internal::ThreadPool::Make(threads));
  pool.size_ = threads;
  return pool;
}

Status ThreadPool::Spawn(std::function<void()> job) const {
  return CatchExceptions([&] {
    return pool_->Spawn([job = std::move(job)] {
      on_pool_thread = true;
      ++running_jobs;
      job();
      --running_jobs;
    });
  });
}

bool OnPoolThread() { return on_pool_thread; }

bool IsShutDown() { return shut_down; }

void StopAllWork() {
  shut_down = true;
  while (running_jobs > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Runtime::Runtime(ContextOptions resolved, ThreadPool cpu_pool, ThreadPool io_pool,
                 ThreadPool remote_pool)
    : options(std::move(resolved)),
      cpu(std::move(cpu_pool)),
      io(std::move(io_pool)),
      remote(std::move(remote_pool)),
      budget(options.memory_bytes),
      cache(budget, options.memory_bytes / 4) {}

}  // namespace skipstone::runtime
