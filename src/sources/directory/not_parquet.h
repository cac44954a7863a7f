// Saying what a file is that was given in place of Parquet.
#pragma once

#include <memory>

#include "format/parquet/footer.h"
#include "io/file.h"

namespace skipstone::directory {

// As ReadFooter(), but the error for a catalog, a CSV or another well-known format calls it that.
Result<std::shared_ptr<const parquet::Footer>> ReadFooterOrNameFormat(io::InputFile& file);

}  // namespace skipstone::directory
