// Decoding a dictionary page.
#pragma once

#include <cstdint>
#include <memory>

#include "format/parquet/chunk_pages.h"
#include "format/value_buffer.h"

namespace skipstone::parquet {

// The context caches it.
struct Dictionary {
  format::ValueBuffer values;
  ArrayPtr array;  // The same values, in the Arrow type.
  // The size to expect of a string. None is over 8 times longer, which bounds a batch.
  int64_t likely_bytes = 0;
  int64_t end_offset = 0;  // In the file.
};

// REQUIRES: CanConvert(column, *type)
Result<std::shared_ptr<Dictionary>> DecodeDictionary(StoredPage page, int codec,
                                                     const ::parquet::ColumnDescriptor& column,
                                                     const TypePtr& type);

}  // namespace skipstone::parquet
