// For those who first find a query's rows, and then fetch them by their positions.
#pragma once

#include <memory>

#include "plan/query.h"

namespace skipstone::plan {

// The output of `query`, without its filter, order or limit.
std::shared_ptr<const Query> FetchQuery(const Query& query);

}  // namespace skipstone::plan
