// Probing a column chunk's Bloom filter, one 32-byte block at a time.
#pragma once

#include <memory>
#include <optional>

#include "format/parquet/footer.h"
#include "io/file.h"
#include "types/domain.h"

namespace skipstone::parquet {

// False only if the chunk has a sound Bloom filter, and it proves that no row equals `value`.
// `value` is of the domain of the leaf's type. REQUIRES: `leaf` is not inside a list or map.
bool BloomFilterMayContain(io::InputFile& file, const FileSchema& schema, const FileField& leaf,
                           const ColumnChunk& chunk, const types::ValueView& value);

}  // namespace skipstone::parquet
