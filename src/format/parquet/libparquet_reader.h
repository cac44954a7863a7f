// Reading a column through libparquet, which knows every type but decodes every row up to the last
// one wanted.
#pragma once

#include "format/parquet/read_column.h"

namespace skipstone::parquet {

Result<std::unique_ptr<ColumnReader>> MakeLibparquetReader(RowGroupInput& input,
                                                           const FileField& field);

}  // namespace skipstone::parquet
