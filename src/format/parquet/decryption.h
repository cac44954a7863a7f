// Files as DuckDB encrypts them, which is not quite as Parquet specifies.
#pragma once

#include <cstdint>
#include <string>

#include "io/file.h"

namespace skipstone::parquet {

// From then on `file` reads as a plain Parquet file of the same size, in which every page, page
// index and Bloom filter lies where it does in storage. So no reader needs to know of encryption,
// and none gets a byte that was not authenticated.
// Errors name the file. REQUIRES: `key` has 16, 24 or 32 bytes.
Status Decrypt(io::InputFile& file, std::string key, int64_t size_hint);

}  // namespace skipstone::parquet
