// One run or call: its counters, its warnings and its cancellation.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/access.h"
#include "base/error.h"
#include "runtime/runtime.h"
#include "skipstone/context.h"

namespace skipstone::runtime {

enum class Pool : uint8_t { kCpu, kIo };

// Passed to everything that reads. Thread-safe. The caller's thread creates and destroys it, and
// waits for all work that uses it, so a context is never destroyed on one of its own threads.
class Operation {
 public:
  // A null `context` is the default one.
  explicit Operation(std::shared_ptr<Context> context);
  ~Operation();
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  Runtime& runtime() const { return *Access::Of(*context_).runtime; }
  const StorageSlot& storage() const { return *Access::Of(*context_).storage; }

  // Once an operation has met a file in an object store, its work runs on many more threads, which
  // is how it keeps many requests in flight.
  void NoteRemote() { remote_ = true; }
  bool remote() const { return remote_; }
  const ThreadPool& threads(Pool pool) const;

  // Adds to this operation's counter and to the context's.
  void Count(Counter counter, int64_t amount = 1);
  // Counts one, unless this operation has counted `path` before.
  void CountOnce(Counter counter, const std::string& path);
  Stats stats() const { return counters_.Snapshot(); }

  // Queues a warning for the caller's thread. Only the first of each `topic` is kept.
  void Warn(const std::string& topic, std::string message);
  // The same for the context's log. Equal messages are kept once.
  void Log(std::string message);
  // Delivers the queued warnings and log messages. Does nothing on a pool thread.
  void FlushWarnings();

  void Cancel() { cancelled_ = true; }
  // An error once cancelled. Cheap: call it in every long loop. On the caller's thread it also
  // asks the context's `interrupted` hook now and then.
  Status Poll();

  // Calls body(0) to body(count - 1) on this thread and on threads of `pool`: `helpers` at once,
  // and more if the calls prove slow. Returns when all have ended, with the error of the lowest
  // index that failed. Never waits for a pool thread to come free, so it may be nested.
  Status ParallelFor(Pool pool, int64_t count, int64_t helpers,
                     const std::function<Status(int64_t)>& body);

  // For what a run must not make twice, though the context's cache is too small for it.
  Cache& overflow() { return overflow_; }

  // While it lives, PollThisThread() on this thread polls the operation.
  class Scope {
   public:
    explicit Scope(Operation& operation);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Operation* outer_;
  };

  // How often a waiting caller should Poll().
  static constexpr std::chrono::milliseconds kPollInterval{50};

 private:
  std::shared_ptr<Context> context_;
  Counters counters_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> remote_ = false;
  std::atomic<std::chrono::steady_clock::time_point> next_poll_;
  std::atomic<bool> has_warnings_ = false;
  std::unordered_set<std::string> counted_paths_;
  std::unordered_set<std::string> topics_;
  std::vector<std::string> warnings_;
  std::vector<std::string> logs_;
  static constexpr int64_t kOverflowBytes = 64 << 20;
  Cache overflow_{runtime().budget, kOverflowBytes};
};

// For waits in code that is given no operation: polls the one that this thread is working for in a
// ParallelFor() or a scan, or else asks the hook that a host language has set for the process.
Status PollThisThread();
void SetProcessInterruptHook(bool (*interrupted)());

}  // namespace skipstone::runtime

namespace skipstone {
using runtime::Operation;  // Every layer passes it on.
}
