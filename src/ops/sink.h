// Where the rows of a scan or a graph query end up when they are not handed out as they come.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "expr/vector.h"
#include "runtime/operation.h"

namespace skipstone::ops {

using Columns = std::span<const expr::Vector>;

Result<std::vector<expr::Vector>> VectorsOf(const arrow::ArrayDataVector& arrays);

// Rows of a sink's result are numbered in 32 bits.
inline constexpr int64_t kMostRows = INT32_MAX;

// Each worker fills a sink of its own, so none takes a lock. Then they are merged into one, which
// is finished and read. What a sink holds is a copy, and is charged to the memory budget.
class Sink {
 public:
  virtual ~Sink() = default;

  // Each column has `rows` rows. There may be no columns.
  virtual Status Consume(Columns columns, int64_t rows) = 0;
  // No further row could change the result.
  virtual bool is_full() const { return false; }
  // REQUIRES: `other` was made with the same arguments. It may be left empty.
  virtual Status Merge(Sink& other) = 0;
  // The number of rows in the result. Only Read() may follow.
  virtual Result<int64_t> Finish() = 0;
  // Some rows of the result, as flat vectors. Threads may call it at once.
  virtual Result<std::vector<expr::Vector>> Read(int64_t begin, int64_t end) const = 0;

  virtual int64_t memory_bytes() const = 0;
};

// Merges in pairs, on several threads. Null entries, of workers that had no work, are left out.
// REQUIRES: at least one is not null.
Result<std::unique_ptr<Sink>> MergeAll(std::vector<std::unique_ptr<Sink>> sinks,
                                       Operation& operation);

}  // namespace skipstone::ops
