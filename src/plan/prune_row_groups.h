// The second level: judging and sizing a file's row groups from its metadata.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "plan/query.h"
#include "plan/read_task.h"
#include "prune/judge.h"
#include "table/opened_file.h"
#include "table/table_state.h"

namespace skipstone::plan {

struct GroupPlan {
  prune::Verdict by_statistics = prune::Verdict::kSome;
  prune::Verdict by_index = prune::Verdict::kSome;  // After the zones of the table's indexes too.
  prune::Verdict verdict = prune::Verdict::kSome;   // After the file's Bloom filters too.
  bool has_bloom_filter = false;  // On a filter column. Set only where that was looked at.
  // The rest is set unless the verdict is kNone.
  int64_t rows = 0;           // Live ones, before filtering.
  int64_t wanted = 0;         // How many of them to read: fewer under a limit.
  int64_t bytes = 0;          // The uncompressed size of the leaves that are read.
  int64_t working_bytes = 0;  // About what the pages and dictionaries take while they are read.
};

struct FilePlan {
  // A piece of all the live rows of one row group. REQUIRES: `opened`.
  Piece WholeGroup(int group) const;

  int64_t index = 0;
  std::shared_ptr<const table::DataFile> file;
  // False if nothing needs reading and the table knows the count. Then one entry of `groups` stands
  // for the whole file.
  bool opened = true;
  std::vector<GroupPlan> groups;
};

// `verdict` is the file's own. Errors name the file.
Result<FilePlan> PlanFile(const table::TableState& table, const Query& query, int64_t index,
                          prune::Verdict verdict, Operation& operation);
// The half of PlanFile() that needs the table. If the plan is `opened`, it still lacks its groups.
Result<FilePlan> StartFilePlan(const table::TableState& table, const Query& query, int64_t index,
                               prune::Verdict verdict, Operation& operation);
// The half that needs the file. `table` is told what that shows, unless it is null.
Status PlanGroups(const table::TableState* table, const Query& query, const table::OpenedFile& file,
                  prune::Verdict verdict, FilePlan& plan);

// What statistics and constants say about the filter's columns in some row groups.
Result<prune::FilterEvidence> GroupEvidence(const Query& query, const table::OpenedFile& file,
                                            int first_group, int num_groups);

// The fields that the query reads from storage. None lies within another.
std::vector<const format::FileField*> StoredFields(const table::OpenedFile& file);

}  // namespace skipstone::plan
