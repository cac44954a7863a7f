// The third level: judging the pages of one row group from its page indexes, and from the zones of
// the table's indexes.
#pragma once

#include <vector>

#include "plan/query.h"
#include "prune/row_selection.h"
#include "table/opened_file.h"

namespace skipstone::plan {

struct PagePlan {
  prune::RowSelection rows;    // Counted from the start of the row group. Deletes are not applied.
  std::vector<int> conjuncts;  // Those that the row group's statistics do not prove for all rows.
};

// For a row group whose verdict is kSome. Errors name the file.
Result<PagePlan> PlanPages(const Query& query, const table::OpenedFile& file, int group);

}  // namespace skipstone::plan
