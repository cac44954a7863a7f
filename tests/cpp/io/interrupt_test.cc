#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "io/operation.h"

namespace skipstone {
namespace {

TEST(Interrupt, ReachesAHelperWhileTheCallerOnlyWaits) {
  std::atomic<bool> helper_started = false;
  std::atomic<bool> caller_done = false;
  ContextOptions options;
  options.threads = 2;
  options.interrupted = [&] { return caller_done.load(); };
  Operation operation(Context::Make(options).ValueOrDie());
  const Status status = operation.ParallelFor(Pool::kCpu, 2, 1, [&](int64_t) -> Status {
    if (!OnPoolThread()) {
      while (!helper_started) std::this_thread::yield();
      caller_done = true;
      return Status::OK();
    }
    helper_started = true;
    for (;; std::this_thread::yield()) ARROW_RETURN_NOT_OK(PollThisThread());
  });
  EXPECT_TRUE(status.IsCancelled());
}

}  // namespace
}  // namespace skipstone
