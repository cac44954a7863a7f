// The encodings that libparquet decodes for us.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "base/error.h"

namespace parquet {
class ColumnDescriptor;
}

namespace skipstone::parquet {

// The `count` values of `input` in the PLAIN encoding, padded. REQUIRES: they are floats or
// doubles.
Result<std::shared_ptr<arrow::Buffer>> FloatsToPlain(const ::parquet::ColumnDescriptor& column,
                                                     int64_t encoding, int64_t count,
                                                     std::span<const uint8_t> input);

// Decodes `count` levels in the deprecated BIT_PACKED encoding.
Status UnpackOldLevels(std::span<const uint8_t> input, int max_level, int64_t count, uint8_t* out);

}  // namespace skipstone::parquet
