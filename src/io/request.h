// Waiting for a request to an object store so that an interrupt can end the wait.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "base/error.h"

namespace skipstone::io {

// Arrow cannot stop a request in flight, and a store that has stalled holds one until its timeout.
// So `request` runs on another thread, and an interrupted caller leaves it behind, to end without
// further retries. It must therefore own everything that it touches.
Status AwaitRequest(std::function<Status()> request);

// The same for a `request` that returns a Result.
template <typename Request>
auto AwaitAnswer(Request request) -> std::invoke_result_t<Request> {
  const auto answer = std::make_shared<std::invoke_result_t<Request>>();
  ARROW_RETURN_NOT_OK(AwaitRequest([answer, request = std::move(request)] {
    *answer = request();
    return answer->status();
  }));
  return std::move(*answer);
}

// Waits for those that were left behind.
void AwaitAllRequests();

}  // namespace skipstone::io
