// Making a copied column chunk hold only some of its rows, without decoding it.
#pragma once

#include <cstdint>

#include "format/parquet/column_chunk.h"
#include "format/parquet/file_splicer.h"
#include "prune/row_selection.h"

namespace skipstone::parquet {

// `bytes` is all of `chunk`, which we wrote, and which has `group_rows` rows. Leaves it with
// `rows`, and without bounds. False, and no change, if there is a dictionary, which would keep the
// others' values, or if a page holds rows of both kinds, and those are not vectors. REQUIRES: there
// are rows.
Result<bool> LeaveOutRows(const ::parquet::ColumnDescriptor& column, const ColumnChunk& chunk,
                          int64_t group_rows, const prune::RowSelection& rows, ChunkBytes& bytes);

}  // namespace skipstone::parquet
