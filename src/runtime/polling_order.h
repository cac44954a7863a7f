// Lets Ctrl-C end a standard sort or selection over millions of items.
#pragma once

#include <cstdint>
#include <exception>
#include <utility>

#include "runtime/operation.h"

namespace skipstone::runtime {

struct OrderingStopped : std::exception {
  explicit OrderingStopped(Status status) : why(std::move(status)) {}
  Status why;
};

// Calls arrange(less), where `less` compares as operator< does and polls now and then. After an
// error the items are in no order, and some may have been moved from.
template <typename Arrange>
Status WithPollingLess(const Arrange& arrange) {
  constexpr uint32_t kPollComparisons = 1 << 20;
  uint32_t comparisons = 0;
  try {
    arrange([&comparisons](const auto& a, const auto& b) {
      if (++comparisons % kPollComparisons == 0) [[unlikely]] {
        if (Status polled = PollThisThread(); !polled.ok())
          throw OrderingStopped(std::move(polled));
      }
      return a < b;
    });
  } catch (const OrderingStopped& stopped) {
    return stopped.why;
  }
  return Status::OK();
}

}  // namespace skipstone::runtime
