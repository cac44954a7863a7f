// Reading a column of positions or ids.
#pragma once

#include <cstdint>
#include <vector>

#include "format/parquet/footer.h"
#include "io/file.h"
#include "prune/row_selection.h"

namespace skipstone::parquet {

// The values of a top-level integer column that holds no nulls: those at `positions`, or else all.
// Errors name the file. REQUIRES: the positions are in the file.
Result<std::vector<int64_t>> ReadIntegers(io::InputFile& file, const Footer& footer,
                                          const FileField& field,
                                          const prune::RowSelection* positions = nullptr);

}  // namespace skipstone::parquet
