// A scan's options, checked against a table's schema.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "filter/bound_filter.h"
#include "plan/projection.h"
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
  // Other columns of all the rows that match, in any order. These four cannot be written.
  std::shared_ptr<const Query> WithOutput(std::vector<filter::ColumnPath> wanted) const;
  std::shared_ptr<const Query> WithOutput(Projection wanted) const;
  // The query's own output, and then `more`.
  std::shared_ptr<const Query> WithMoreOutput(const std::vector<filter::ColumnPath>& more) const;
  // The same with no filter.
  static std::shared_ptr<const Query> Unfiltered(const Query& like,
                                                 std::vector<filter::ColumnPath> wanted);

  void Write(io::WireWriter& out) const;
  static Result<std::shared_ptr<const Query>> Read(io::WireReader& in);

  // The values of `order`, and then each row's position.
  Result<Projection> SortKeys() const;
  // The expression of the computed column of this name, if there is one.
  std::optional<Expr> ExprOf(std::string_view name) const;
  // An ErrorKind::kSchema if one of `columns` has a type that cannot be read.
  Status CheckReadable() const;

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
  // Into `columns`: one for each field of `schema`, or else for each input of `projection`.
  std::vector<int> output;
  std::shared_ptr<const Projection> projection;  // Null unless a field is computed.
  std::shared_ptr<arrow::Schema> schema;
  std::vector<SortColumn> order;
  bool wants_all_columns = false;  // As opposed to naming them, even all.
  // A batch's columns may be dictionary arrays, whatever `schema` says. REQUIRES: no projection.
  bool gives_codes = false;
  // If set, the output is read in Form::kNarrow, and this makes each field of `schema` from that.
  // REQUIRES: no projection and no order.
  Result<ArrayPtr> (*convert)(const ArrayPtr& column, const arrow::Field& field) = nullptr;
};

}  // namespace skipstone::plan
