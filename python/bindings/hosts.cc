#include "skipstone/hosts.h"

#include <arrow/compute/expression.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <nanobind/stl/optional.h>

#include <utility>
#include <vector>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

// From (table, schema, host schema).
HostView ToView(const nb::tuple& parts) {
  return {nb::cast<const TableHandle&>(parts[0]).table, ImportSchema(parts[1]),
          ImportSchema(parts[2])};
}

nb::capsule StreamForDuckDb(const nb::tuple& parts, Host host, nb::handle filter,
                            const nb::list& asked, nb::handle columns, nb::handle schema) {
  const HostView view = ToView(parts);
  ScanOptions options{.columns = OptionalStrings(columns), .ordered = true};
  if (!filter.is_none()) {
    const arrow::compute::Expression expression = ToExpression(nb::cast<nb::bytes>(filter));
    const std::vector<std::string> names = Strings(asked);
    options.where = Blocking([&] { return TranslateDuckDbFilter(view, host, expression, names); });
  }
  const Scan scan = Blocking([&] { return view.table->Scan(options); });
  const auto wanted = ImportSchema(schema);
  return ExportStream(ForOtherLibrary(Blocking([&] { return ReadForHost(scan, wanted); })));
}

}  // namespace

void BindHosts(nb::module_& module) {
  nb::enum_<Host>(module, "Host")
      .value("duckdb_1", Host::kDuckDb1)
      .value("duckdb_2", Host::kDuckDb2)
      .value("polars", Host::kPolars);
  module
      .def("host_schema",
           [](nb::handle schema, Host host) {
             return ExportSchema(*Check(HostSchema(*ImportSchema(schema), host)));
           })
      .def("cast_for_host",
           [](nb::handle batch, nb::handle schema) {
             const auto rows = Check(arrow::RecordBatch::FromStructArray(ImportArray(batch)));
             const auto wanted = ImportSchema(schema);
             return ExportBatch(*Blocking([&] { return CastForHost(*rows, wanted); }));
           })
      .def("translate_host_filter",
           [](const nb::tuple& view, const Expr& filter) {
             const HostFilter translated = TranslateHostFilter(ToView(view), filter);
             return nb::make_tuple(translated.condition, translated.exact);
           })
      .def("stream_for_duckdb", StreamForDuckDb, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg().none(), nb::arg());
}

}  // namespace skipstone::python
