// Reading an object in few requests: each fetches more than was asked for, and the rest is kept.
#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

#include "io/file.h"
#include "runtime/memory_budget.h"

namespace skipstone::io {

// The inside of an InputFile whose path is a URI. Thread-safe.
class RemoteFile {
 public:
  // REQUIRES: the arguments outlive this.
  RemoteFile(const FileIdentity& identity, Operation& operation)
      : identity_(identity), operation_(operation) {}

  // REQUIRES: `range` lies inside the object.
  Status ReadInto(ByteRange range, uint8_t* out);
  // Asks the store, unless nothing has been fetched since it was last asked.
  Status CheckUnchanged();
  void Forget();

 private:
  struct Window {
    ByteRange range;
    runtime::Reservation charge;
    std::mutex mutex;
    std::shared_ptr<arrow::Buffer> bytes;  // Null until it is fetched.
  };

  // One that holds the start of `range`. Null if the range is better fetched as it is.
  std::shared_ptr<Window> WindowFor(ByteRange range);
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Opened();
  Status Fetch(ByteRange range, uint8_t* out);

  const FileIdentity& identity_;
  Operation& operation_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Window>> windows_;  // Oldest first.
  std::mutex opening_;
  std::shared_ptr<arrow::io::RandomAccessFile> opened_;
  std::atomic<int64_t> fetches_ = 0;
  std::atomic<int64_t> fetches_checked_ = 0;
};

}  // namespace skipstone::io
