// A scan while it runs.
#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <cstdint>
#include <memory>

#include "skipstone/context.h"

namespace skipstone {

struct Progress {
  int64_t files_done = 0;  // Skipped, or read to the end.
  int64_t files_total = 0;
  int64_t rows = 0;  // Matching rows found so far.
};

// One execution of a scan. It reads ahead within the memory budget, and stops when it is closed
// or destroyed. One thread at a time may read it; any thread may ask for stats() and progress().
class Run : public arrow::RecordBatchReader {
 public:
  // The remaining rows. They belong to the caller, so the budget does not limit them.
  virtual arrow::Result<std::shared_ptr<arrow::Table>> ReadAll() = 0;
  virtual Stats stats() const = 0;
  virtual Progress progress() const = 0;
};

}  // namespace skipstone
