// Delete files of the format `puffin`: a bare deletion vector, or a Puffin container with one
// vector for each snapshot.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "table/delete_file.h"

namespace skipstone::table {

// From a whole file's `bytes`. Refuses a position at or past `data_rows`.
Result<DeleteEntries> DecodePuffin(std::string_view bytes, int64_t data_rows);

}  // namespace skipstone::table
