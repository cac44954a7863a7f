// The first level: judging whole files by what the table knows of them.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/query.h"
#include "prune/judge.h"
#include "table/table_state.h"

namespace skipstone::plan {

struct FileVerdicts {
  std::vector<prune::Verdict> verdicts;  // One per file.
  // Where the verdict is not kSome: the index of the evidence source that settled it.
  std::vector<uint8_t> settled_by;
  std::vector<bool> source_spoke;  // One per source: it knew something about a filter column.
};

// Whether to use what earlier queries saw in footers. It skips no row group that the footers would
// not, but it changes the level that does, and under a limit the files that are chosen.
enum class Recall : uint8_t { kNo, kYes };
// kYes only where every process then plans the same tasks, whatever it has read before.
Recall RecallForTasks(const table::TableState& table, const Query& query);

Result<FileVerdicts> JudgeFiles(const table::TableState& table, const Query& query,
                                Operation& operation, Recall recall = Recall::kYes);

}  // namespace skipstone::plan
