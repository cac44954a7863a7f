// DuckLake's bucket(N) partition transform.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "types/domain.h"

namespace skipstone::ducklake {

// N, if `transform` is bucket(N).
std::optional<int32_t> BucketCount(std::string_view transform);

// The bucket to write a value of `type` to. That of a nested value is that of its display text.
int32_t BucketFor(const types::ValueView& value, const arrow::DataType& type, int32_t buckets);

// The only bucket in which the value can be found, or nothing if it may be in any.
std::optional<int32_t> BucketOf(const types::ValueView& value, const arrow::DataType& type,
                                int32_t buckets);

}  // namespace skipstone::ducklake
