// Saying what a file is that was given in place of Parquet.
#pragma once

#include <memory>

#include "format/parquet/parquet.h"
#include "io/file.h"

namespace skipstone::directory {

// As Summarize(), but the error for a catalog, a CSV or another well-known format calls it that.
Result<parquet::FileSummary> SummarizeOrNameFormat(io::InputFile& file);

}  // namespace skipstone::directory
