// Reading a rank's batches of one epoch, a window ahead of their consumer.
#pragma once

#include <memory>

#include "scan/loader/numbered_rows.h"
#include "skipstone/loader_options.h"
#include "skipstone/run.h"

namespace skipstone::scan {

// REQUIRES: `rows` were found for `query` in `context`, and the options are in range.
std::shared_ptr<Run> RunEpoch(std::shared_ptr<const plan::Query> query,
                              std::shared_ptr<const NumberedRows> rows, const LoaderOptions& loader,
                              const EpochOptions& epoch, std::shared_ptr<Context> context);

}  // namespace skipstone::scan
