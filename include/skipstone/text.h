// Reports as text, and the syntax of the sizes, columns and addresses that people type.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "skipstone/context.h"
#include "skipstone/graph_options.h"
#include "skipstone/report.h"
#include "skipstone/write.h"

namespace skipstone {

// Each is safe to print on a terminal, and does not end with a line break.
std::string ToString(const Stats& stats);
std::string ToString(const IndexCoverage& coverage);
std::string ToString(const Explanation& explanation);
std::string ToString(const Lie& lie);
std::string ToString(const Verification& verification);
std::string ToString(const TableInfo& info);
std::string ToString(const WriteResult& result);
std::string ToString(std::span<const GraphStep> steps);

// For drawing a strip: the kind of each of `count` equal parts of the table. Where zones share a
// part, what is read shows, and else what matches.
std::vector<StripRun::Kind> StripCells(std::span<const StripRun> strip, int count);

// Bytes, from such as "4096", "1.5GiB" (1024³ each) or "2 GB" (1000³ each).
arrow::Result<int64_t> ParseSize(std::string_view text);

// From NAME:TYPE, such as price:decimal(10,2) or "a:b":list<struct<x:int8>>. A type has SQL's name,
// or the one that Arrow prints. `int8` has eight bits, as in Arrow and in a lake's catalog.
arrow::Result<std::shared_ptr<arrow::Field>> ParseColumn(std::string_view text);

// Whether a source is for Lake::Open(), and not a path for Table::Open().
bool IsLakeAddress(std::string_view source);

}  // namespace skipstone
