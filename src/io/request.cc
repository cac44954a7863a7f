#include "io/request.h"

#include <arrow/util/future.h>
#include <arrow/util/thread_pool.h>

#include <chrono>

#include "runtime/operation.h"

namespace skipstone::io {
namespace {

// Lets the requests that clean up after an interrupt finish, if the store is answering.
constexpr double kGraceSeconds = 0.3;

// Threads start as they are needed. Never destroyed, since that would wait for them.
arrow::internal::ThreadPool& RequestThreads() {
  constexpr int kMostThreads = 1 << 14;
  static const auto* const threads =
      new auto(arrow::internal::ThreadPool::Make(kMostThreads).ValueOrDie());
  return **threads;
}

}  // namespace

Status AwaitRequest(std::function<Status()> request) {
  // Stands in for the caller's operation, which may be gone before the request ends.
  const auto stand_in = std::make_shared<Operation>(nullptr);
  const auto make = [stand_in, request = std::move(request)] {
    const Operation::Scope scope(*stand_in);
    return CatchExceptions(request);
  };
  ARROW_ASSIGN_OR_RAISE(const auto answer,
                        CatchExceptions([&] { return RequestThreads().Submit(make); }));
  while (!answer.Wait(std::chrono::duration<double>(Operation::kPollInterval).count())) {
    Status interrupt = runtime::PollThisThread();
    if (interrupt.ok() && !runtime::IsShutDown()) continue;
    stand_in->Cancel();
    // The caller has yet to learn of the interrupt, but will at its next poll.
    if (answer.Wait(kGraceSeconds) && answer.status().ok()) break;
    return interrupt & stand_in->Poll();
  }
  return answer.status();
}

void AwaitAllRequests() { RequestThreads().WaitForIdle(); }

}  // namespace skipstone::io
