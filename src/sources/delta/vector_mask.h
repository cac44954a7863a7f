// From the description of a deletion vector to the mask of its file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sources/delta/actions.h"
#include "table/row_mask.h"

namespace skipstone::delta {

// `path`, as the log has it once it is decoded, in the table at `root`.
std::string PathInTable(const std::string& root, std::string_view path);

// `rows` is the length of the data file. Reads nothing, and errors name no file.
Result<table::RowMask> MaskOf(const DeletionVector& vector, int64_t rows, const std::string& root);

}  // namespace skipstone::delta
