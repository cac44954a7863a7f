// Reading single values from the text in which a catalog holds them: DuckDB's display form, and
// PostgreSQL's where that differs.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "types/domain.h"

namespace skipstone::ducklake {

enum class BlobText : uint8_t {
  kRaw,      // In an inlined column.
  kEscaped,  // As \x00a: in defaults, partition values and nested values.
  kHex,      // In statistics.
};

// The value in the domain of `type`, or nothing if `text` does not spell a value of it.
// Bytes point into `text` or `scratch`.
std::optional<types::ValueView> ParseValue(std::string_view text, const arrow::DataType& type,
                                           BlobText blobs, std::string& scratch);

// One value for each of `texts`, in which nothing stands for null. REQUIRES: `type` is not nested.
Result<std::shared_ptr<arrow::Array>> ParseValues(std::span<const std::optional<std::string>> texts,
                                                  const std::shared_ptr<arrow::DataType>& type,
                                                  BlobText blobs);

// An array of one value.
Result<std::shared_ptr<arrow::Array>> ParseConstant(std::optional<std::string_view> text,
                                                    const std::shared_ptr<arrow::DataType>& type);

}  // namespace skipstone::ducklake
