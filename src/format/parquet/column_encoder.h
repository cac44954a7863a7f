// Encoding one column of one row group, with settings chosen from its values.
//
// libparquet writes a file's columns one after another, all with one page size. So each column is
// written as a small file of its own, on any thread, and FileSplicer joins those.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "format/parquet/leaf_summary.h"
#include "skipstone/write.h"

namespace skipstone::parquet {

// A whole Parquet file with one row group. `leaves` are the column's.
// REQUIRES: `field` has the column's type, but for the field ids in its metadata.
Result<std::shared_ptr<arrow::Buffer>> EncodeColumn(const std::shared_ptr<arrow::Field>& field,
                                                    const arrow::ChunkedArray& column,
                                                    std::span<const Leaf> leaves, Layout layout);

// A whole Parquet file without rows.
Result<std::shared_ptr<arrow::Buffer>> EncodeSchema(const arrow::Schema& schema, Layout layout);

// The layout of a file with this `created_by`, if we wrote it.
std::optional<Layout> LayoutOfWriter(std::string_view created_by);

// Whether one value is megabytes long. Encoding it takes five times its size in memory.
bool HasHugeValue(const Leaf& leaf);

}  // namespace skipstone::parquet
