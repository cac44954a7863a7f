// The Run behind a change feed, which gives its rows in the order of their snapshots.
#pragma once

#include <memory>

#include "plan/query.h"
#include "skipstone/run.h"
#include "sources/ducklake/read/change_feed.h"

namespace skipstone::ducklake {

// Within a snapshot the deleted rows come first, so applying the rows in turn yields the table.
std::shared_ptr<Run> RunFeed(std::shared_ptr<const plan::Query> query, ChangeFeed::Ptr feed,
                             std::shared_ptr<Context> context);

}  // namespace skipstone::ducklake
