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
  // The same values, in the Arrow type. Null if they are many and would have to be converted, since
  // a selective scan needs few of them.
  ArrayPtr array;
  // The size to expect of a string. None is over 8 times longer, which bounds a batch.
  int64_t likely_bytes = 0;
  int64_t end_offset = 0;  // In the file.
};

// REQUIRES: CanConvert(column, *type)
Result<std::shared_ptr<Dictionary>> DecodeDictionary(StoredPage page, int codec,
                                                     const ::parquet::ColumnDescriptor& column,
                                                     const TypePtr& type);

}  // namespace skipstone::parquet
