// Merges reads that lie near each other.
#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "io/file.h"

namespace skipstone::io {

class RangeReader {
 public:
  // From the page cache, copying this much costs about as much as one more system call.
  static constexpr int64_t kMaxGap = 4 << 10;
  // Merging stops here, so that what was read is still in the processor's cache when it is used.
  static constexpr int64_t kMaxMerged = 512 << 10;

  // The same two for an object store, where a request costs as much as many more bytes.
  static constexpr int64_t kMaxRemoteGap = 256 << 10;
  static constexpr int64_t kMaxRemoteMerged = 8 << 20;

  explicit RangeReader(InputFile& file) : file_(file) {}

  InputFile& file() const { return file_; }

  // Announces the ranges that may be asked for next, in place of those announced before. Reads
  // nothing yet. REQUIRES: no Read() is running, and the ranges lie inside the file.
  void Expect(std::vector<ByteRange> ranges);

  // The first use of an announced range reads its neighbours too, and from an object store all that
  // were announced, at once. Any other range is read alone. Thread-safe.
  Result<std::shared_ptr<arrow::Buffer>> Read(ByteRange range);

 private:
  struct Merged {
    ByteRange range;
    int uses_left = 0;
    std::mutex mutex;
    std::shared_ptr<arrow::Buffer> bytes;
  };

  Status FetchAll();

  InputFile& file_;
  std::atomic<bool> to_fetch_ = false;
  std::deque<Merged> merged_;  // Ascending.
};

}  // namespace skipstone::io
