// Coalescing row groups into pieces, and packing pieces into tasks as they arrive.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/prune_row_groups.h"
#include "plan/read_task.h"

namespace skipstone::plan {

// The caller's `task_bytes`, checked, or else the default.
Result<int64_t> TaskTarget(std::optional<int64_t> task_bytes);

// The wanted row groups of `file`. Neighbours are joined up to `target_bytes`, but never across a
// skipped row group or a change of verdict.
std::vector<Piece> Coalesce(const FilePlan& file, int64_t target_bytes);

// First fit over a few open bins. No task exceeds the target, unless it is one piece that does.
class Packer {
 public:
  // If `ordered` there is one bin, so the tasks keep the pieces' order.
  Packer(int64_t target_bytes, bool ordered);

  void Add(const FilePlan& file);
  void Add(Piece piece);
  // Closes the bins that are still open.
  void Flush();
  // The tasks that were closed since the last call.
  std::vector<ReadTask> TakeClosed();

 private:
  void Close(std::vector<ReadTask>::iterator bin);

  int64_t target_bytes_;
  size_t max_open_;
  std::vector<ReadTask> open_;
  std::vector<ReadTask> closed_;
};

}  // namespace skipstone::plan
