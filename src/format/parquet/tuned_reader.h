// Our selective decoder as a ColumnReader: it assembles Arrow arrays from the leaves' entries.
#pragma once

#include "format/parquet/read_column.h"

namespace skipstone::parquet {

// True for nearly every field: any nesting of structs, lists and maps, over any primitive.
bool TunedReaderServes(const FileSchema& schema, const FileField& field);

// REQUIRES: TunedReaderServes()
Result<std::unique_ptr<ColumnReader>> MakeTunedReader(RowGroupInput& input, const FileField& field);

}  // namespace skipstone::parquet
