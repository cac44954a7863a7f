#include "skipstone/gather.h"

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

Gather MakeGather(const TableHandle& table, nb::handle columns, const nb::tuple& filter,
                  Lookup lookup, int64_t expected_rows) {
  const GatherOptions options{OptionalStrings(columns), ToFilter(filter), lookup, expected_rows};
  return Blocking([&] { return table.table->Gather(options); });
}

nb::object TakeFromGather(const Gather& self, const nb::bytes& packed_ids) {
  const std::vector<int64_t> ids = RowIds(packed_ids);
  return ExportTable(Blocking([&] { return self.Take(ids); }));
}

nb::dict ReportFields(const Gather& self) {
  const GatherReport report = self.report();
  nb::dict fields;
  fields["takes"] = report.takes;
  fields["rows_taken"] = report.rows_taken;
  fields["rows_scanned"] = CountOrNone(report.rows_scanned);
  fields["bytes_held"] = report.bytes_held;
  fields["scan_refused"] = report.scan_refused;
  return fields;
}

}  // namespace

void BindGather(nb::module_& module) {
  nb::enum_<Lookup>(module, "Lookup")
      .value("auto", Lookup::kAuto)
      .value("take", Lookup::kTake)
      .value("scan", Lookup::kScan);
  const auto any = nb::arg();
  nb::class_<Gather>(module, "Gather")
      .def_static("make", MakeGather, any, nb::arg().none(), any, any, any)
      .def("schema", [](const Gather& self) { return ExportSchema(*self.schema()); })
      .def("take", TakeFromGather)
      .def("report", ReportFields);
}

}  // namespace skipstone::python
