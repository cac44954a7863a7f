// Arrays for a host that misreads slices, as Arrow's Java library does.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "base/error.h"

namespace skipstone::hosts {

// The same values, in which every array starts at the start of its buffers and of its children.
// Only the columns where that is not so are copied.
Result<std::shared_ptr<arrow::RecordBatch>> WithZeroOffsets(const arrow::RecordBatch& batch);

}  // namespace skipstone::hosts
