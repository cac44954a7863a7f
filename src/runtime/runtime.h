// The inside of a Context: thread pools, memory budget, cache and counters.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "base/error.h"
#include "base/memo.h"
#include "runtime/cache.h"
#include "runtime/memory_budget.h"
#include "skipstone/context.h"

namespace arrow::internal {
class ThreadPool;
}

namespace skipstone::io {
class Storage;
}

namespace skipstone::runtime {

enum class Counter : uint8_t {
  kDataFilesOpened,
  kDeleteFilesOpened,
  kFootersRead,
  kPagesRead,
  kReadCalls,
  kBytesRead,
  kFallbackDecodes,
  kBytesWritten,
  kManifestsRead,
};

class Counters {
 public:
  void Add(Counter counter, int64_t amount) {
    values_[static_cast<size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
  }
  Stats Snapshot() const;

 private:
  std::array<std::atomic<int64_t>, 9> values_{};
};

// Starts threads as work arrives, and anew in a forked child.
class ThreadPool {
 public:
  static Result<ThreadPool> Make(int threads);

  int size() const { return size_; }
  // REQUIRES: `job` does not throw.
  Status Spawn(std::function<void()> job) const;

 private:
  std::shared_ptr<arrow::internal::ThreadPool> pool_;
  int size_ = 0;
};

bool OnPoolThread();
// Makes every operation fail from now on, and waits until no pool thread is busy.
void StopAllWork();
bool IsShutDown();

// A context's way to object stores. io::StorageFor() makes it when a URI is first met.
struct StorageSlot {
  StorageOptions options;
  Memo<io::Storage> storage;
};

// Thread-safe.
class Runtime {
 public:
  // REQUIRES: the sizes in `options` are filled in.
  Runtime(ContextOptions resolved, ThreadPool cpu_pool, ThreadPool io_pool, ThreadPool remote_pool);

  const ContextOptions options;
  const ThreadPool cpu;
  const ThreadPool io;
  const ThreadPool remote;  // Stands in for both where most of the time goes to waiting.
  MemoryBudget budget;
  Cache cache;
  Counters totals;
};

}  // namespace skipstone::runtime

struct skipstone::Context::Impl {
  std::shared_ptr<runtime::Runtime> runtime;
  std::unique_ptr<runtime::StorageSlot> storage;
};
