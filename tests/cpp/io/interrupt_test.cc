#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "runtime/operation.h"
#include "runtime/polling_order.h"

namespace skipstone::io {
namespace {

TEST(Interrupt, ReachesAHelperWhileTheCallerOnlyWaits) {
  std::atomic<bool> helper_started = false;
  std::atomic<bool> caller_done = false;
  ContextOptions options;
  options.threads = 2;
  options.interrupted = [&] { return caller_done.load(); };
  Operation operation(Context::Make(options).ValueOrDie());
  const Status status = operation.ParallelFor(runtime::Pool::kCpu, 2, 1, [&](int64_t) -> Status {
    if (!runtime::OnPoolThread()) {
      while (!helper_started) std::this_thread::yield();
      caller_done = true;
      return Status::OK();
    }
    helper_started = true;
    for (;; std::this_thread::yield()) ARROW_RETURN_NOT_OK(runtime::PollThisThread());
  });
  EXPECT_TRUE(status.IsCancelled());
}

TEST(Interrupt, EndsAStandardSort) {
  std::vector<int> numbers(200'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto sort = [&](auto less) { std::ranges::sort(numbers, less); };
  Operation operation(nullptr);
  const Operation::Scope scope(operation);
  std::ranges::shuffle(numbers, std::mt19937(1));
  EXPECT_TRUE(runtime::WithPollingLess(sort).ok());
  EXPECT_TRUE(std::ranges::is_sorted(numbers));

  std::ranges::shuffle(numbers, std::mt19937(1));
  operation.Cancel();
  EXPECT_TRUE(runtime::WithPollingLess(sort).IsCancelled());
  EXPECT_FALSE(std::ranges::is_sorted(numbers));
}

}  // namespace
}  // namespace skipstone::io
