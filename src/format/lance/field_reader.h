// Putting a field together from the columns of its leaves.
#pragma once

#include <functional>
#include <memory>

#include "format/lance/stored_column.h"

namespace skipstone::lance {

using FindColumn = std::function<Result<ColumnPlace>(const format::FileField&)>;

// A reader of `field` in the row group, of a fragment with `num_rows` rows. A leaf that `find` does
// not find is null. REQUIRES: the schema and the files outlive the result.
Result<std::unique_ptr<format::ColumnReader>> MakeFieldReader(const Schema& schema,
                                                              const format::FileField& field,
                                                              const FindColumn& find,
                                                              int64_t num_rows,
                                                              format::RowGroup group);

}  // namespace skipstone::lance
