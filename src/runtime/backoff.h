// Waiting before a request to an object store is made again.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>
#include <thread>

#include "base/error.h"
#include "runtime/operation.h"

namespace skipstone::runtime {

// `retried` counts the retries so far. The waits double, and are partly random so that requests
// which failed together do not come back together. An error if the call is interrupted meanwhile.
inline Status WaitBeforeRetry(int64_t retried) {
  using Clock = std::chrono::steady_clock;
  const int64_t most_ms = int64_t{50} << std::min<int64_t>(retried, 6);
  std::random_device random;
  const int64_t wait_ms = std::uniform_int_distribution<int64_t>(most_ms / 2, most_ms)(random);
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(wait_ms);
  while (Clock::now() < end) {
    ARROW_RETURN_NOT_OK(PollThisThread());
    std::this_thread::sleep_until(std::min(end, Clock::now() + Operation::kPollInterval));
  }
  return Status::OK();
}

}  // namespace skipstone::runtime
