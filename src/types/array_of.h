// A vector as an Arrow array.
#pragma once

#include <arrow/array/data.h>
#include <arrow/buffer.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "types/arrays.h"

namespace skipstone {

// Takes the vector's memory. REQUIRES: `type` is stored as T.
template <typename T>
ArrayPtr ArrayOf(TypePtr type, std::vector<T> values) {
  const int64_t size = std::ssize(values);
  return arrow::ArrayData::Make(std::move(type), size,
                                {nullptr, arrow::Buffer::FromVector(std::move(values))}, 0);
}

}  // namespace skipstone
