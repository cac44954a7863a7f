// The options and reports of erasing rows and of checking a table's health.
// See docs/reference/upkeep.md.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "skipstone/index.h"
#include "skipstone/write.h"

namespace skipstone {

struct PurgeOptions {
  bool delete_external = false;  // Also delete registered files outside the data path.
  WriteOptions write;
  bool dry_run = false;  // Change nothing, and count the rows and the files to rewrite.
};

struct PurgeResult {
  int64_t snapshot_id = 0;  // The newest one, if no row matched.
  int64_t rows_purged = 0;  // Deleted ones included, and each once however many versions it had.
  int64_t files_rewritten = 0;
  bool already_committed = false;  // As in WriteResult. What remained of the rows is still erased.
  std::vector<std::string> files_deleted;
  // Where the rows' values may still be, and why. One sentence each.
  std::vector<std::string> unreached;
  bool dry_run = false;  // The counts are those of the plan, and both lists are empty.
};

struct HealthFinding {
  // "missing_files", "small_files", "deleted_rows", "inlined_rows" or "index_coverage".
  std::string kind;
  std::string problem;
  // The call on the table that cures it, as Python spells it, or else what to do.
  std::string cure;
};

struct TableHealth {
  int64_t files = 0;
  int64_t bytes = 0;
  int64_t rows = 0;         // Live ones, inlined or in files that are there.
  int64_t small_files = 0;  // Those that could be joined with another.
  int64_t deleted_rows = 0;
  double deleted_share = 0;  // Of the rows in the files.
  int64_t files_heavily_deleted = 0;
  int64_t inlined_rows = 0;
  int64_t inlined_deletes = 0;
  std::vector<IndexCoverage> coverage;
  std::vector<std::string> missing_files;
  std::vector<HealthFinding> findings;  // The gravest first.
};

}  // namespace skipstone
