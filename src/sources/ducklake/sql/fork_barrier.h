// Keeping fork() out of code whose mutexes and descriptors a child could not use.
#pragma once

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "runtime/operation.h"

namespace skipstone::sql {

// Holds fork() back for as long as it lives. REQUIRES: a thread has at most one.
class ForkBarrier {
 public:
  ForkBarrier() { Enter(); }
  ~ForkBarrier() { --holders_; }
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;

  // Sleeps, and asks about Ctrl-C. It lets fork() through meanwhile, since the answer may need the
  // interpreter's lock, which a thread holds while it forks.
  Status Poll(std::chrono::milliseconds sleep = {}) {
    --holders_;
    std::this_thread::sleep_for(sleep);
    Status status = runtime::PollThisThread();
    Enter();
    return status;
  }

  // For a holder that has no use for it for a while. REQUIRES: they alternate, and Resume() is
  // last.
  static void Pause() { --holders_; }
  static void Resume() { Enter(); }

 private:
  static void Enter() {
    [[maybe_unused]] static const int registered = pthread_atfork(Close, Open, Open);
    const std::scoped_lock lock(gate_);
    ++holders_;
  }
  static void Close() {
    gate_.lock();
    while (holders_ > 0) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  static void Open() { gate_.unlock(); }

  static inline std::mutex gate_;
  static inline std::atomic<int> holders_ = 0;
};

}  // namespace skipstone::sql
