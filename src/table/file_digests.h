// Telling whether a file still has the rows that it had.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "index/section_file.h"
#include "io/wire.h"
#include "table/table_state.h"

namespace skipstone::table {

// A hash of what was written, which no other release's would differ from for its version alone.
Result<uint64_t> DigestOf(io::WireWriter& written);

// For each file, a digest that changes with its live rows, their values or their ids, and not with
// the way in which the table was opened, unless `with_spelling` of the paths.
Result<std::vector<index::DescribedFile>> DescribeFiles(const TableState& table, bool with_spelling,
                                                        Operation& operation);

}  // namespace skipstone::table
