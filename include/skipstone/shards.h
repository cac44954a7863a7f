// Tables whose files each hold one key, and joins of them without a shuffle.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "skipstone/join_options.h"
#include "skipstone/scan.h"

namespace skipstone {

struct Shards {
  std::string reason;   // Why the table has no shards. Empty if it has.
  int32_t buckets = 0;  // If not 0, the keys are the numbers of this many hash buckets.
  // Ascending, after a null for the files that hold only nulls, if there are any.
  std::shared_ptr<arrow::Array> keys;
  std::vector<std::vector<std::string>> files;  // For each key. Files without rows are left out.
};

struct AlignOptions {
  std::string left_on;
  std::string right_on;
  std::optional<int64_t> task_bytes;  // As in Scan::Plan().
};

// For each key, the tasks of both scans. One side may have none.
struct Alignment {
  int32_t buckets = 0;  // These two are as in Shards.
  std::shared_ptr<arrow::Array> keys;
  std::vector<std::vector<Task>> left;
  std::vector<std::vector<Task>> right;
};

// Rows with equal values end up under the same key, so each key can be joined alone. Unless every
// file that the scans read holds one value or one bucket, an ErrorKind::kSchema says why not.
arrow::Result<Alignment> Align(const Scan& left, const Scan& right, const AlignOptions& options);

// Joins the rows of one key's two sides, in memory. It is SQL's join on equal keys, so a null
// matches nothing. Immutable and thread-safe.
//
// The result has the left columns, then the right ones. A key column with one name on both sides
// appears once, as with USING, and any other right column whose name is taken gains "_right". Rows
// come in the order of the left side and then of the right, so a second attempt repeats the first.
class GroupJoin {
 public:
  static arrow::Result<GroupJoin> Make(std::shared_ptr<arrow::Schema> left,
                                       std::shared_ptr<arrow::Schema> right,
                                       const JoinOptions& options);

  std::shared_ptr<arrow::Schema> schema() const;
  // Whether a key can give any row, from which of its sides have tasks.
  bool Needs(bool left, bool right) const;
  arrow::Result<std::shared_ptr<arrow::Table>> Join(const arrow::Table& left,
                                                    const arrow::Table& right,
                                                    std::shared_ptr<Context> context = {}) const;

 private:
  struct Impl;
  explicit GroupJoin(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace skipstone
