// Reading a column of positions or ids.
#pragma once

#include <cstdint>
#include <vector>

#include "format/file_reader.h"
#include "prune/row_selection.h"

namespace skipstone::format {

// The values of a top-level integer column that holds no nulls: those at `positions`, or else all.
// Errors do not name the file. REQUIRES: the positions are in the file.
Result<std::vector<int64_t>> ReadIntegers(const FileReader& file, const FileField& field,
                                          const prune::RowSelection* positions = nullptr);

}  // namespace skipstone::format
