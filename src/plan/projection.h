// The values that a query gives for each row: columns as they are, or expressions over them.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "expr/bind.h"
#include "expr/evaluator.h"
#include "table/table_schema.h"

namespace skipstone::plan {

struct Projection {
  // Adds a field that gives `column` unchanged.
  void Add(const table::TableSchema& table, const expr::ColumnPath& column);
  // Whether a field gives inputs[input] unchanged.
  bool Passes(int input) const;

  // `read` has an array for each of `inputs`. One that no field gives unchanged may be a dictionary
  // array, and a function of it is then computed once for each entry.
  Result<arrow::ArrayDataVector> Apply(const arrow::ArrayDataVector& read, int64_t rows,
                                       expr::DictionaryMemo& memo) const;

  std::vector<expr::ColumnPath> inputs;
  expr::BoundExprs values;  // Over `inputs`, one for each of `fields`.
  arrow::FieldVector fields;
};

// For a Binder whose columns will be read from the table. REQUIRES: `table` outlives the result.
expr::IsVariant VariantsOf(const table::TableSchema& table);

// Collects a projection's fields in order.
class ProjectionBuilder {
 public:
  // REQUIRES: both outlive this.
  ProjectionBuilder(const table::TableSchema& table, const expr::Params& params)
      : table_(table), binder_(table.name_schema(), params, {}, VariantsOf(table)) {}

  void Add(const expr::ColumnPath& column);
  Status Add(const std::string& name, const Expr& value);
  // Has at least one input if it has a field, since a query without any only counts rows.
  Projection Finish() &&;

 private:
  const table::TableSchema& table_;
  expr::Binder binder_;
  Projection projection_;
};

// The field under which a query gives a column unchanged.
std::shared_ptr<arrow::Field> FieldOf(const table::TableSchema& table,
                                      const expr::ColumnPath& column);

}  // namespace skipstone::plan
