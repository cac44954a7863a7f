// Writing every live row of a table anew under its old id: with a new column, a wider type, or
// in new partitions.
#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "skipstone/column_options.h"
#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

// `field`, with the type that the formula's SQL gives if its own is the null type. An error if the
// formula does not suit the table.
Result<std::shared_ptr<arrow::Field>> FieldOfFormula(const LakeState& table,
                                                     const arrow::Field& field,
                                                     const ColumnFormula& formula);

// Adds to `out` the files that hold the part's rows as write.table() wants them. `formula`, unless
// it is null, computes the last column of that.
Status RewriteRows(const LakeState& table, TableWrite& write, const ColumnFormula* formula,
                   TablePart part, std::vector<NewDataFile>& out);

// Has the `files` of all the parts take the place of the table's rows.
Result<WriteResult> CommitRewrite(const LakeState& table, TableWrite& write,
                                  std::vector<NewDataFile> files);

// All of the above, for a new column.
Result<Written> ComputeColumn(const LakeState& table, const arrow::Field& field,
                              const ColumnFormula& formula, const WriteOptions& options,
                              Operation& operation);

// All of the above, on the newest snapshot, for a table that `redefine` changes as a RowEdit's
// does. That may give the column `widened` another type. It starts again if others write meanwhile.
Result<Written> RewriteTable(const LakeState& table,
                             std::function<Status(TableWrite&, TableDefinition&)> redefine,
                             const std::optional<std::string>& widened, const WriteOptions& options,
                             Operation& operation);

}  // namespace skipstone::ducklake
