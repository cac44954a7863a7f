// Telling whether row ids that were saved from one listing of a directory hold in another.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "table/table_state.h"

namespace skipstone::directory {

// A short text that stands for these versions of these files, in this order, however their paths
// are spelled. Users store it, so its format is versioned:
//
//   1:FILES:SINCE:HASH,HASH,...
//
// Each hash covers the first so many files: all FILES, then fewer and fewer, down to one. Objects
// whose time in seconds is SINCE or later count with their ETags. 0: none does.
std::string ListingId(std::span<const io::FileIdentity> files);

// An ErrorKind::kRowId unless `row_ids` name the rows in `table` that they named in that listing.
Status CheckListing(const table::TableState& table, std::string_view listing_id,
                    std::span<const int64_t> row_ids, Operation& operation);

}  // namespace skipstone::directory
