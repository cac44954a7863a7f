#include <arrow/c/bridge.h>

#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include "c/handles.h"
#include "c/options.h"
#include "c/reports.h"

namespace skipstone::c {
namespace {

Result<std::optional<int64_t>> ChosenSnapshot(const Lake& lake, Options given) {
  const std::optional<int64_t> snapshot = given.Integer("snapshot");
  const std::optional<int64_t> micros = given.Integer("at_micros");
  const std::optional<std::string> tag = given.Text("tag");
  ARROW_RETURN_NOT_OK(given.Check());
  if ((snapshot && micros) || (tag && (snapshot || micros))) {
    return Error(ErrorKind::kArgument, "give only one of snapshot, tag and at_micros");
  }
  if (tag) return lake.SnapshotOfTag(*tag);
  if (!micros) return snapshot;
  return lake.SnapshotAt(std::chrono::sys_seconds() + std::chrono::microseconds(*micros));
}

}  // namespace
}  // namespace skipstone::c

using namespace skipstone;
using namespace skipstone::c;

skipstone_code skipstone_lake_open(const skipstone_context* context, skipstone_string address,
                                   const skipstone_option* options, size_t n_options,
                                   skipstone_lake** out, skipstone_error** error) {
  context = OrDefault(context);
  return Call(context, {out}, error, [&] {
    Options given(options, n_options);
    const LakeOptions wanted{.data_path = given.Text("data_path").value_or(""),
                             .metadata_schema = given.Text("metadata_schema").value_or(""),
                             .index_dir = given.Text("index_dir").value_or(""),
                             .context = context->value,
                             .create = given.Boolean("create").value_or(false),
                             .moved = given.Boolean("moved").value_or(false)};
    ARROW_RETURN_NOT_OK(given.Check());
    return PutHandle(Lake::Open(View(address), wanted), *context, out);
  });
}

skipstone_code skipstone_lake_tables(const skipstone_lake* lake, const skipstone_option* options,
                                     size_t n_options, skipstone_buffer* out,
                                     skipstone_error** error) {
  return Call(lake, {out}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto snapshot, ChosenSnapshot(lake->value, {options, n_options}));
    ARROW_ASSIGN_OR_RAISE(const auto names, lake->value.Tables(snapshot));
    return PutBuffer(ToJson(names), out);
  });
}

skipstone_code skipstone_lake_table(const skipstone_lake* lake, skipstone_string name,
                                    const skipstone_option* options, size_t n_options,
                                    skipstone_table** out, skipstone_error** error) {
  return Call(lake, {out}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto snapshot, ChosenSnapshot(lake->value, {options, n_options}));
    return PutHandle(lake->value.OpenTable(View(name), snapshot), *lake, out);
  });
}

skipstone_code skipstone_lake_create_table(const skipstone_lake* lake, skipstone_string name,
                                           ArrowSchema* schema, const skipstone_option* options,
                                           size_t n_options, skipstone_table** out,
                                           skipstone_error** error) {
  const Given given_schema(schema);
  return Call(lake, {schema, out}, error, [&] {
    Options given(options, n_options);
    const CreateTableOptions wanted{.partition_by = given.List("partition_by"),
                                    .sort_by = given.List("sort_by"),
                                    .layout = given.FileLayout().value_or(Layout::kLookup)};
    ARROW_RETURN_NOT_OK(given.Check());
    ARROW_ASSIGN_OR_RAISE(auto columns, arrow::ImportSchema(schema));
    return PutHandle(lake->value.CreateTable(View(name), std::move(columns), wanted), *lake, out);
  });
}

skipstone_code skipstone_lake_drop_table(const skipstone_lake* lake, skipstone_string name,
                                         skipstone_error** error) {
  return Call(lake, {}, error, [&] { return lake->value.DropTable(View(name)).status(); });
}

void skipstone_lake_free(skipstone_lake* lake) { delete lake; }
