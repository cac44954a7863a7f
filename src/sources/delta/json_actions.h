// The actions of a commit, or of a checkpoint in JSON.
#pragma once

#include <cstdint>
#include <string_view>

#include "sources/delta/actions.h"

namespace skipstone::delta {

// ReadJsonActions() on text that is at hand. Errors do not name the file.
Status ParseActions(std::string_view lines, Actions& actions, logged::StoredStatistics& statistics);

// From the text of a file's `stats`. -1 if it does not say.
int64_t RowsInStatistics(std::string_view statistics);

}  // namespace skipstone::delta
