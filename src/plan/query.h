// A scan's options, checked against a table's schema.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "filter/bound_filter.h"
#include "plan/sort_order.h"
#include "skipstone/scan_options.h"
#include "table/table_schema.h"

namespace skipstone::format {
class FileReader;
}

namespace skipstone::plan {

// Immutable.
struct Query {
  static Result<std::shared_ptr<const Query>> Make(std::shared_ptr<const table::TableSchema> table,
                                                   ScanOptions options);
  // The same rows, without their columns.
  std::shared_ptr<const Query> WithoutOutput() const;
  // Other columns of all the rows that match, in any order. These two cannot be written.
  std::shared_ptr<const Query> WithOutput(std::vector<filter::ColumnPath> wanted) const;
  // The same with no filter.
  static std::shared_ptr<const Query> Unfiltered(const Query& like,
                                                 std::vector<filter::ColumnPath> wanted);

  void Write(io::WireWriter& out) const;
  static Result<std::shared_ptr<const Query>> Read(io::WireReader& in);

  // Whether `columns` includes the row id, and whether the filter's do.
  bool reads_row_ids() const;
  bool filters_row_ids() const;

  // An ErrorKind::kSchema if the file has a column or field that the query asks for, by asking for
  // all of the table or of a struct, and that the table's schema lacks.
  Status CheckNothingLeftOut(const format::FileReader& file) const;

  std::shared_ptr<const table::TableSchema> table;
  ScanOptions options;
  filter::BoundFilter filter;
  // All that is read, each once. It starts with filter.columns.
  std::vector<filter::ColumnPath> columns;
  std::vector<int> output;  // Into `columns`, one for each field of `schema`.
  std::shared_ptr<arrow::Schema> schema;
  std::vector<SortColumn> order;
  bool wants_all_columns = false;  // As opposed to naming them, even all.
};

}  // namespace skipstone::plan
