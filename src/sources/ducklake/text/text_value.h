// Reading single values from the text in which a catalog holds them: DuckDB's display form, and
// PostgreSQL's where that differs.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "types/value_text.h"

namespace skipstone::ducklake {

// Blobs are raw in an inlined column, hexadecimal in statistics, and escaped elsewhere.
using types::BlobText;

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
