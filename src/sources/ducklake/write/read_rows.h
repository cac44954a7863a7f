// Reading rows together with their positions, for the writes that replace them.
#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/rows.h"
#include "plan/query.h"
#include "prune/judge.h"
#include "prune/row_selection.h"
#include "sources/ducklake/read/lake_state.h"
#include "table/table_state.h"

namespace skipstone::ducklake {

// The query's output, and the positions of those rows in their file.
using RowVisitor =
    std::function<Status(const arrow::ArrayDataVector& columns, const Rows& positions)>;

// For every real column and then `meta`, without a filter.
ScanOptions AllColumnsAnd(const table::TableSchema& schema,
                          std::span<const table::MetaColumn> meta);
// The name under which a query reaches it. Empty if real columns hide all of them.
std::string MetaName(const table::TableSchema& schema, table::MetaColumn meta);

// About how much a write holds of the rows that are on their way to a DataWriter.
int64_t BatchBytes(const Operation& operation);

// The positions of a file's live rows.
Result<prune::RowSelection> LiveIn(const FileList& files, int64_t file, Operation& operation);
std::vector<int64_t> PositionsOf(const prune::RowSelection& rows);

using FileRowVisitor = std::function<Status(int64_t file, const arrow::ArrayDataVector& columns,
                                            const Rows& positions)>;
// The live rows that match, among those that were written after the snapshot `since`. Threads call
// `visit` at once. REQUIRES: the options name a column.
Status ReadWrittenSince(const LakeState& table, int64_t since, ScanOptions options,
                        Operation& operation, const FileRowVisitor& visit);

// These visit rows in the file's order. REQUIRES: the query has output.

// The live rows of file `index` that match. `verdict` is the file's.
Status ReadMatches(const table::TableState& table, const plan::Query& query, int64_t index,
                   prune::Verdict verdict, Operation& operation, const RowVisitor& visit);
// The rows at `positions`, whether deleted or not.
Status ReadPositions(const plan::Query& query, const table::DataFile& file,
                     const prune::RowSelection& positions, Operation& operation,
                     const RowVisitor& visit);

}  // namespace skipstone::ducklake
