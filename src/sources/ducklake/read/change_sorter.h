// Putting the rows of a change feed in order, in memory.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/error.h"
#include "runtime/runtime.h"

namespace skipstone::ducklake {

// Orders by snapshot, and then deletions first. Rows that tie keep their order.
class ChangeSorter {
 public:
  // `schema` is that of the rows which come out. REQUIRES: `budget` outlives this.
  ChangeSorter(std::shared_ptr<arrow::Schema> schema, runtime::MemoryBudget& budget)
      : schema_(std::move(schema)), budget_(budget) {}

  // `batch` has the schema's columns, then the snapshot and the type of each change.
  // REQUIRES: it has rows, which are all deletions or all insertions.
  Status Add(const arrow::RecordBatch& batch);
  // Removes the first rows. REQUIRES: !empty()
  Result<std::shared_ptr<arrow::RecordBatch>> Next();
  void Clear();

  bool empty() const { return slices_.empty(); }
  int64_t bytes() const { return charge_.bytes(); }
  // REQUIRES: !empty()
  int64_t last_snapshot() const { return slices_.rbegin()->first.first; }

 private:
  struct Slice {
    std::shared_ptr<const arrow::ArrayDataVector> columns;
    int64_t first = 0;
    int64_t rows = 0;
    int64_t bytes = 0;
  };

  void Charge(int64_t bytes);

  std::shared_ptr<arrow::Schema> schema_;
  runtime::MemoryBudget& budget_;
  std::multimap<std::pair<int64_t, bool>, Slice> slices_;  // By snapshot and by whether it inserts.
  runtime::Reservation charge_;
};

}  // namespace skipstone::ducklake
