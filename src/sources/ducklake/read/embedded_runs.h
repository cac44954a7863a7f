// Where in a file each row id is, as runs of ids that count up by one.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "runtime/operation.h"
#include "table/data_file.h"
#include "table/interval_index.h"

namespace skipstone::ducklake {

using table::IntervalIndex;

// Each run is tagged with its first position. ids[i] is at position i.
IntervalIndex IndexRuns(std::span<const int64_t> ids);

// Runs of the ids that `file` embeds, among which is every row that has one of the ids `wanted`.
// REQUIRES: the ids ascend within each part of `wanted`.
Result<std::shared_ptr<const IntervalIndex>> EmbeddedRuns(
    const table::DataFile& file, std::span<const std::span<const int64_t>> wanted,
    Operation& operation);

}  // namespace skipstone::ducklake
