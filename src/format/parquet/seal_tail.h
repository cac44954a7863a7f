// Giving a file that libparquet wrote the checksums of seal.h.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace skipstone::parquet {

// `tail` is what libparquet wrote as it closed a file, from `offset` on. It holds the page indexes
// and the footer. Returns the bytes to write in its place.
// REQUIRES: the pages have checksums, and there is no Bloom filter.
Result<std::string> SealTail(std::string_view tail, int64_t offset);

}  // namespace skipstone::parquet
