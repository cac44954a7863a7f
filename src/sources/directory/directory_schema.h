// The schema of a set of Parquet files.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>

#include "index/index_view.h"
#include "io/file.h"
#include "runtime/operation.h"

namespace skipstone::directory {

// These read the footers that they need, unless a zone map covers the file. A writer can only guess
// the type of a column without values, so other files' types come first.

// The columns of the first file that has rows. Further files are consulted only for a column or
// field of the null type. If there are other files, every field is nullable.
Result<std::shared_ptr<arrow::Schema>> SchemaOfFirstFile(std::span<const io::FileIdentity> files,
                                                         const index::IndexView& indexes,
                                                         Operation& operation);

// The columns of all the files, each with a type that all of its types convert to.
Result<std::shared_ptr<arrow::Schema>> SchemaOfAllFiles(std::span<const io::FileIdentity> files,
                                                        const index::IndexView& indexes,
                                                        Operation& operation);

}  // namespace skipstone::directory
