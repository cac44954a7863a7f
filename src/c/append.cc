#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <memory>
#include <optional>
#include <string>

#include "c/handles.h"
#include "c/options.h"
#include "c/reports.h"

namespace skipstone::c {
namespace {

// An append, unless it has rows that are `replaced`.
Status BeginWrite(const skipstone_table& table, const std::optional<Filter>& replaced,
                  Options given, skipstone_append** out, skipstone_buffer* instructions) {
  const std::optional<Layout> layout = given.FileLayout();
  const WriteOptions write{
      .commit_id = given.Text("commit_id").value_or(""),
      .message = given.Text("message").value_or(""),
      .new_columns = given
                         .Choice<NewColumns>("new_columns", {{"refuse", NewColumns::kRefuse},
                                                             {"add", NewColumns::kAdd}})
                         .value_or(NewColumns::kRefuse)};
  ARROW_RETURN_NOT_OK(given.Check());
  skipstone_append* begun = nullptr;
  ARROW_RETURN_NOT_OK(
      PutHandle(replaced ? PendingAppend::BeginOverwrite(table.value, *replaced, layout, write)
                         : PendingAppend::Begin(table.value, layout, write),
                table, &begun));
  std::unique_ptr<skipstone_append> owned(begun);
  ARROW_RETURN_NOT_OK(PutBuffer(owned->value.instructions(), instructions));
  *out = owned.release();
  return Status::OK();
}

}  // namespace
}  // namespace skipstone::c

using namespace skipstone;
using namespace skipstone::c;

skipstone_code skipstone_append_begin(skipstone_table* table, const skipstone_option* options,
                                      size_t n_options, skipstone_append** out,
                                      skipstone_buffer* instructions, skipstone_error** error) {
  return Call(table, {out, instructions}, error, [&] {
    return BeginWrite(*table, std::nullopt, {options, n_options}, out, instructions);
  });
}

skipstone_code skipstone_overwrite_begin(skipstone_table* table, const skipstone_expr* where,
                                         const skipstone_option* options, size_t n_options,
                                         skipstone_append** out, skipstone_buffer* instructions,
                                         skipstone_error** error) {
  return Call(table, {out, instructions}, error, [&] {
    Filter replaced;
    if (where != nullptr) replaced.Require(where->value);
    return BeginWrite(*table, replaced, {options, n_options}, out, instructions);
  });
}

skipstone_code skipstone_append_add_columns(skipstone_append* append, ArrowSchema* data,
                                            skipstone_buffer* instructions,
                                            skipstone_error** error) {
  const Given given(data);
  return Call(append, {data, instructions}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto columns, arrow::ImportSchema(data));
    ARROW_RETURN_NOT_OK(append->value.AddNewColumns(*columns));
    return PutBuffer(append->value.instructions(), instructions);
  });
}

skipstone_code skipstone_append_write(const skipstone_context* context,
                                      skipstone_string instructions, ArrowArrayStream* data,
                                      skipstone_buffer* receipt, skipstone_error** error) {
  const Given given(data);
  context = OrDefault(context);
  return Call(context, {data, receipt}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto rows, arrow::ImportRecordBatchReader(data));
    ARROW_ASSIGN_OR_RAISE(const std::string bytes,
                          PendingAppend::WriteFiles(View(instructions), *rows, context->value));
    return PutBuffer(bytes, receipt);
  });
}

skipstone_code skipstone_append_commit(skipstone_append* append, const skipstone_string* receipts,
                                       size_t n_receipts, skipstone_buffer* out,
                                       skipstone_error** error) {
  return Call(append, {Items(receipts, n_receipts)}, error, [&] {
    ARROW_ASSIGN_OR_RAISE(const WriteResult result,
                          append->value.Commit(Strings(receipts, n_receipts)));
    return out != nullptr ? PutBuffer(ToJson(result), out) : Status::OK();
  });
}

void skipstone_append_free(skipstone_append* append) { delete append; }
