// What another engine needs to take a scan's columns, and to hand over its filters.
#include <arrow/c/bridge.h>

#include <memory>
#include <optional>

#include "c/handles.h"
#include "c/options.h"

using namespace skipstone;
using namespace skipstone::c;

skipstone_code skipstone_scan_host_schema(const skipstone_scan* scan,
                                          const skipstone_option* options, size_t n_options,
                                          ArrowSchema* out, skipstone_error** error) {
  return Call(scan, {out}, error, [&] {
    Options given(options, n_options);
    const std::optional<Host> host = given.ForHost();
    ARROW_RETURN_NOT_OK(given.Check());
    std::shared_ptr<arrow::Schema> schema = scan->value.schema();
    if (host) {
      ARROW_ASSIGN_OR_RAISE(schema, HostSchema(*schema, *host));
    }
    return arrow::ExportSchema(*schema, out);
  });
}

skipstone_code skipstone_scan_host_filter(const skipstone_scan* scan, const skipstone_expr* filter,
                                          const skipstone_option* options, size_t n_options,
                                          skipstone_expr** out, int* exact,
                                          skipstone_error** error) {
  return Call(scan, {filter, out, exact}, error, [&] {
    Options given(options, n_options);
    const std::optional<Host> host = given.ForHost();
    ARROW_RETURN_NOT_OK(given.Check());
    if (!host) return Error(ErrorKind::kArgument, "the option host is required");
    ARROW_ASSIGN_OR_RAISE(const HostFilter ours,
                          TranslateHostFilter(scan->value, *host, filter->value));
    *out = ours.condition ? new skipstone_expr{*ours.condition} : nullptr;
    *exact = ours.exact ? 1 : 0;
    return Status::OK();
  });
}
