#include <arrow/c/bridge.h>

#include <optional>
#include <utility>
#include <vector>

#include "c/handles.h"
#include "c/options.h"
#include "c/reports.h"
#include "c/stream.h"

namespace skipstone::c {
namespace {

std::vector<ComputedColumn> NamedSql(Options& given, std::string_view prefix) {
  std::vector<ComputedColumn> columns;
  for (auto& [name, sql] : given.Named(prefix))
    columns.push_back({std::move(name), std::move(sql)});
  return columns;
}

}  // namespace
}  // namespace skipstone::c

using namespace skipstone;
using namespace skipstone::c;

skipstone_code skipstone_scan_create(const skipstone_table* table, const skipstone_expr* filter,
                                     const skipstone_param* params, size_t n_params,
                                     const skipstone_option* options, size_t n_options,
                                     skipstone_scan** out, skipstone_error** error) {
  return Call(table, {Items(params, n_params), out}, error, [&] {
    Options given(options, n_options);
    ScanOptions wanted{.where = {.sql = given.Text("where").value_or("")},
                       .columns = given.Columns(),
                       .limit = given.Integer("limit"),
                       .ordered = given.Boolean("ordered").value_or(false),
                       .skip = given.Boolean("skip").value_or(true),
                       .order_by = given.Text("order_by").value_or(""),
                       .computed = NamedSql(given, "computed.")};
    const std::optional<int64_t> start = given.Integer("changes_start");
    const std::optional<int64_t> end = given.Integer("changes_end");
    const std::optional<bool> include_moved = given.Boolean("include_moved");
    ARROW_RETURN_NOT_OK(given.Check());
    ARROW_ASSIGN_OR_RAISE(wanted.where.params, Params(params, n_params));
    if (filter != nullptr) wanted.where.Require(filter->value);
    if (!start && !end && !include_moved) return PutHandle(table->value->Scan(wanted), *table, out);
    if (!start || !end) {
      return Error(ErrorKind::kArgument, "a change feed needs both changes_start and changes_end");
    }
    const ChangesOptions changes{.scan = wanted, .include_moved = include_moved.value_or(true)};
    return PutHandle(table->value->Changes(*start, *end, changes), *table, out);
  });
}

skipstone_code skipstone_scan_schema(const skipstone_scan* scan, ArrowSchema* out,
                                     skipstone_error** error) {
  return Call(scan, {out}, error, [&] { return arrow::ExportSchema(*scan->value.schema(), out); });
}

skipstone_code skipstone_scan_stream(const skipstone_scan* scan, const skipstone_option* options,
                                     size_t n_options, ArrowArrayStream* out, skipstone_run** run,
                                     skipstone_error** error) {
  return Call(scan, {out}, error, [&] {
    const auto start = [&] { return scan->value.ToBatches(); };
    return PutRun(start, scan->cancels, options, n_options, out, run);
  });
}

skipstone_code skipstone_scan_count(const skipstone_scan* scan, int64_t* out,
                                    skipstone_error** error) {
  return Call(scan, {out}, error, [&] { return scan->value.Count().Value(out); });
}

skipstone_code skipstone_scan_aggregate(const skipstone_scan* scan, const skipstone_option* options,
                                        size_t n_options, ArrowArrayStream* out,
                                        skipstone_error** error) {
  return Call(scan, {out}, error, [&] {
    Options given(options, n_options);
    const AggregateOptions wanted{.aggregates = NamedSql(given, "aggregate."),
                                  .group_by = NamedSql(given, "group_by."),
                                  .sorted = given.Boolean("sorted").value_or(false)};
    ARROW_RETURN_NOT_OK(given.Check());
    return PutRows(scan->value.Aggregate(wanted), out);
  });
}

skipstone_code skipstone_scan_explain(const skipstone_scan* scan, skipstone_buffer* out,
                                      skipstone_error** error) {
  return Call(scan, {out}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const Explanation explanation, scan->value.Explain());
    return PutBuffer(ToJson(explanation), out);
  });
}

void skipstone_scan_free(skipstone_scan* scan) { delete scan; }
