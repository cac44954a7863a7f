// Our selective decoder as a ColumnReader: it assembles Arrow arrays from the leaves' entries.
#pragma once

#include "format/parquet/read_column.h"

namespace skipstone::parquet {

// True for primitives, lists of primitives, and structs of anything for which it is true.
bool TunedReaderServes(const FileSchema& schema, const FileField& field);

// REQUIRES: TunedReaderServes()
Result<std::unique_ptr<ColumnReader>> MakeTunedReader(const RowGroupInput& input,
                                                      const FileField& field);

}  // namespace skipstone::parquet
