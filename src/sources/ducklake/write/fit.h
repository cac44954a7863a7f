// Giving a caller's data a table's types, without changing any value.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/operation.h"
#include "sources/ducklake/catalog/table_definition.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

// The column that a lake keeps for `field`, without ids. An error if its name or type cannot be.
Result<table::Column> LakeColumn(const arrow::Field& field);
Status CheckColumnName(const std::string& name);
// An error if the table has a column whose values we cannot write.
Status CheckWritable(const TableDefinition& table);

// One value, as for an assignment: a string is read as the column's type, a fraction rounds to a
// float, and a timestamp without a zone is in UTC. Errors name the column.
Result<ArrayPtr> FitLiteral(const std::shared_ptr<arrow::Array>& value,
                            const table::Column& column);
// The same for any number of values.
Result<ArrayPtr> FitLiterals(const ArrayPtr& values, const table::Column& column);
// An error if a column that is NOT NULL holds a null.
Status CheckNulls(const arrow::ArrayData& values, const ColumnRule& rule);

class BatchFitter {
 public:
  using Sink = std::function<Status(const arrow::ArrayDataVector& columns)>;

  // Columns match by name. REQUIRES: `table` outlives the result.
  static Result<BatchFitter> Make(const TableDefinition& table, const arrow::Schema& input);

  bool supplies(size_t column) const { return sources_[column] >= 0; }

  // Passes on all the input in pieces, with an array for each of the table's columns. Those that
  // the input lacks are null pointers.
  Status Read(arrow::RecordBatchReader& input, Operation& operation, const Sink& sink) const;
  // Gives the missing columns their defaults.
  Status Complete(arrow::ArrayDataVector& columns) const;

 private:
  const TableDefinition* table_ = nullptr;
  std::vector<int> sources_;   // For each of the table's columns: the input's, or -1.
  int64_t default_bytes_ = 0;  // What fitting and Complete() may add to a row.
  int64_t started_ = 0;        // The time that a default such as now() gives.
};

// About the memory that the rows of these columns take. Null pointers count for nothing.
int64_t BytesOf(const arrow::ArrayDataVector& columns);

}  // namespace skipstone::ducklake
