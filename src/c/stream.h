// Rows on their way to C.
#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <functional>
#include <memory>

#include "c/call.h"

namespace skipstone::c {

Status PutRows(const Result<std::shared_ptr<arrow::Table>>& rows, ArrowArrayStream* out);

// Reads the options of a stream, and exports the run that `start` makes. `run` may be null.
Status PutRun(const std::function<Result<std::shared_ptr<Run>>()>& start, const Cancels& cancels,
              const skipstone_option* options, size_t n_options, ArrowArrayStream* out,
              skipstone_run** run);

}  // namespace skipstone::c
