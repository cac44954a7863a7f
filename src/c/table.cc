#include <arrow/c/bridge.h>

#include <string>

#include "api/handles.h"
#include "c/handles.h"
#include "c/options.h"
#include "c/reports.h"
#include "c/stream.h"

using namespace skipstone;
using namespace skipstone::c;

skipstone_code skipstone_table_open(const skipstone_context* context,
                                    const skipstone_string* sources, size_t n_sources,
                                    const skipstone_option* options, size_t n_options,
                                    skipstone_table** out, skipstone_error** error) {
  context = OrDefault(context);
  return Call(context, {Items(sources, n_sources), out}, error, [&] {
    Options given(options, n_options);
    const OpenOptions wanted{.union_by_name = given.Boolean("union_by_name").value_or(false),
                             .index_dir = given.Text("index_dir").value_or(""),
                             .context = context->value,
                             .version = given.Integer("version"),
                             .tag = given.Text("tag")};
    ARROW_RETURN_NOT_OK(given.Check());
    return PutHandle(Table::Open(Strings(sources, n_sources), wanted), *context, out);
  });
}

skipstone_code skipstone_table_schema(const skipstone_table* table, ArrowSchema* out,
                                      skipstone_error** error) {
  return Call(table, {out}, error,
              [&] { return arrow::ExportSchema(*table->value->schema(), out); });
}

int64_t skipstone_table_snapshot(const skipstone_table* table) {
  return table != nullptr ? table->value->snapshot_id().value_or(-1) : -1;
}

skipstone_code skipstone_table_partitioning(const skipstone_table* table, skipstone_buffer* out,
                                            skipstone_error** error) {
  return Call(table, {out}, error, [&] {
    TableInfo info;
    Access::Of(*table->value).state.Get()->Describe(info);
    return PutBuffer(ToJson(info.partition_columns), out);
  });
}

skipstone_code skipstone_table_refresh(skipstone_table* table, skipstone_error** error) {
  return Call(table, {}, error, [&] { return table->value->Refresh(); });
}

skipstone_code skipstone_table_take(const skipstone_table* table, const int64_t* row_ids,
                                    size_t n_row_ids, const skipstone_option* options,
                                    size_t n_options, ArrowArrayStream* out,
                                    skipstone_error** error) {
  return Call(table, {Items(row_ids, n_row_ids), out}, error, [&] {
    Options given(options, n_options);
    const auto missing = given.Choice<Missing>(
        "missing",
        {{"error", Missing::kError}, {"skip", Missing::kSkip}, {"null", Missing::kNull}});
    const TakeOptions wanted{.columns = given.Columns(),
                             .missing = missing.value_or(Missing::kError),
                             .listing_id = given.Text("listing_id")};
    ARROW_RETURN_NOT_OK(given.Check());
    return PutRows(table->value->Take({row_ids, n_row_ids}, wanted), out);
  });
}

skipstone_code skipstone_table_serialize(const skipstone_table* table, skipstone_buffer* out,
                                         skipstone_error** error) {
  return Call(table, {out}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const std::string bytes, table->value->Serialize());
    return PutBuffer(bytes, out);
  });
}

skipstone_code skipstone_table_deserialize(const skipstone_context* context, skipstone_string bytes,
                                           skipstone_table** out, skipstone_error** error) {
  context = OrDefault(context);
  return Call(context, {out}, error, [&] {
    return PutHandle(Table::Deserialize(View(bytes), context->value), *context, out);
  });
}

void skipstone_table_free(skipstone_table* table) { delete table; }
