// Holding all of a Parquet file against its checksums, whatever a query would read of it.
#pragma once

#include "io/file.h"

namespace skipstone::parquet {

// Reads the footer, every page header, and every page and page index that has a checksum, from the
// file and never from a cache. Decodes no values. Errors name the file.
Status CheckParquetFile(io::InputFile& file);

}  // namespace skipstone::parquet
