// What an adapter needs to make a table the source of another engine. See
// docs/internals/architecture.md.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "skipstone/host_options.h"
#include "skipstone/table.h"

namespace skipstone {

// The same columns in the types that `host` takes. A column without one is an ErrorKind::kSchema.
arrow::Result<std::shared_ptr<arrow::Schema>> HostSchema(const arrow::Schema& schema, Host host);

// Casts by position. Only nanoseconds may be lost, by rounding towards zero.
arrow::Result<std::shared_ptr<arrow::RecordBatch>> CastForHost(
    const arrow::RecordBatch& batch, const std::shared_ptr<arrow::Schema>& schema);

// The scan's rows, with the columns of `schema`. They are found by name, and cast as above. One
// that the scan lacks is null, which serves a host that asks for a column just to count rows.
arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> ReadForHost(
    const Scan& scan, std::shared_ptr<arrow::Schema> schema);

// The columns that a host sees of a table.
struct HostView {
  std::shared_ptr<Table> table;
  std::shared_ptr<arrow::Schema> schema;       // Of a scan of those columns.
  std::shared_ptr<arrow::Schema> host_schema;  // A column that it lacks is never filtered on.
};

// A filter for the table, from a host's filter on the view. What cannot be translated is left out
// in a way that loses no row. Beside the calls of expr.h, `filter` may have these:
//
//   unknown                   any value or condition that the adapter does not understand
//   arrow_in                  x, list: is never null, and finds a null in the list
//   loose_in                  x, list: an IN, whatever it makes of nulls and of the two zeros
//   wrapping_add              two integers, one a literal, and a null of the type in which the host
//                             computes and may overflow; also wrapping_subtract, wrapping_multiply
//   floor_divide, floor_mod   an integer and a literal
//   unicode_lower             text, by any rules that are the usual ones in ASCII; unicode_upper
//
// The adapter must give only functions that fail on no row, and mean in its host what they do here.
HostFilter TranslateHostFilter(const HostView& view, const Expr& filter);
// The same for a host that sees the columns of `view` in the types of HostSchema().
arrow::Result<HostFilter> TranslateHostFilter(const Scan& view, Host host, const Expr& filter);

// DuckDB gives its filter as an Arrow expression that lacks its rules for NaN, and does not test
// the rows again. `columns` are those that it asks for.
arrow::Result<Filter> TranslateDuckDbFilter(const HostView& view, Host host,
                                            const arrow::compute::Expression& filter,
                                            const std::vector<std::string>& columns);

// For a host that cannot cut the total: the tasks of Scan::Plan(), such that together they return
// no more than the scan's limit. From the first whose count is unknown, the rest become one.
arrow::Result<std::vector<Task>> CutToLimit(std::vector<Task> tasks);

}  // namespace skipstone
