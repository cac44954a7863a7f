// A task's files as a table, for a search that chooses its own way through them.
#pragma once

#include <memory>

#include "plan/read_task.h"
#include "table/table_state.h"

namespace skipstone::plan {

// REQUIRES: each piece stands for a whole file, of which it is the only one in its plan.
table::TableState::Ptr TableOfTask(std::shared_ptr<const table::TableSchema> schema,
                                   std::shared_ptr<const ReadTask> task);

}  // namespace skipstone::plan
