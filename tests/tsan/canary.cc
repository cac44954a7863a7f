// Races on purpose, on our pool and in Arrow's memory. The test passes only if ThreadSanitizer
// reports it, which shows that it can see the races that we are looking for.
#include <arrow/buffer.h>

#include <atomic>

#include "io/file.h"
#include "runtime/operation.h"

int main() {
  using skipstone::Status;
  skipstone::Operation operation(skipstone::Context::Make({.threads = 2}).ValueOrDie());
  const std::shared_ptr<arrow::Buffer> buffer = skipstone::io::AllocatePadded(8).ValueOrDie();
  std::atomic<int> turn = 0;  // Relaxed, so that it orders nothing in the sanitizer's eyes.
  const Status status =
      operation.ParallelFor(skipstone::runtime::Pool::kCpu, 2, 1, [&](int64_t index) {
        while (turn.load(std::memory_order_relaxed) != index) {
        }
        ++*buffer->mutable_data();
        turn.fetch_add(1, std::memory_order_relaxed);
        while (turn.load(std::memory_order_relaxed) != 2) {
        }
        return Status::OK();
      });
  return status.ok() ? 0 : 1;
}
