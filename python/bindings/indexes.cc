#include <nanobind/stl/optional.h>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

// Whatever `callback` raises ends the build, and stays set on the thread until the call is checked.
IndexProgress ToProgress(nb::handle callback) {
  if (callback.is_none()) return {};
  return [callback](int64_t done, int64_t total) {
    bool raised = false;
    const arrow::Status status = CallPython([&] {
      try {
        callback(done, total);
      } catch (nb::python_error& error) {
        error.restore();
        raised = true;
      }
    });
    return raised ? arrow::Status::Cancelled("the progress callback failed") : status;
  };
}

int64_t Create(const TableHandle& self, const nb::bytes& column, std::optional<IndexKind> kind,
               const nb::bytes& name, std::optional<int64_t> zone_rows, std::optional<double> rate,
               nb::handle files, nb::handle progress) {
  const std::string_view column_name = View(column);
  const IndexOptions options = {kind, std::string(View(name)), zone_rows,
                                rate, OptionalStrings(files),  ToProgress(progress)};
  return Blocking([&] { return self.table->CreateIndex(column_name, options); });
}

int64_t Refresh(const TableHandle& self, nb::handle callback) {
  const IndexProgress progress = ToProgress(callback);
  return Blocking([&] { return self.table->RefreshIndexes(progress); });
}

nb::dict IndexFields(const IndexInfo& info) {
  nb::dict fields = CoverageFields({info.column, info.kind, info.files_covered, info.files_total});
  fields["name"] = Text(info.name);
  fields["bytes"] = info.bytes;
  fields["segments"] = info.segments;
  fields["zone_rows"] = info.zone_rows;
  fields["false_positive_rate"] = info.false_positive_rate;
  return fields;
}

nb::list List(const TableHandle& self) {
  return ListOf(Blocking([&] { return arrow::ToResult(self.table->Indexes()); }), IndexFields);
}

void Drop(const TableHandle& self, const nb::bytes& name) {
  const std::string_view view = View(name);
  Blocking([&] { return self.table->DropIndex(view); });
}

}  // namespace

nb::dict CoverageFields(const IndexCoverage& coverage) {
  nb::dict fields;
  fields["column"] = Text(coverage.column);
  fields["kind"] = Text(KindName(coverage.kind));
  fields["files_covered"] = coverage.files_covered;
  fields["files_total"] = coverage.files_total;
  return fields;
}

void BindIndexes(nb::module_& module, nb::class_<TableHandle>& table) {
  nb::enum_<IndexKind>(module, "IndexKind")
      .value("zonemap", IndexKind::kZoneMap)
      .value("bloom", IndexKind::kBloom)
      .value("rowid", IndexKind::kRowId);
  const auto any = nb::arg();
  const auto optional = nb::arg().none();
  table.def("create_index", Create, any, optional, any, optional, optional, optional, optional)
      .def("refresh_indexes", Refresh, optional)
      .def("indexes", List)
      .def("drop_index", Drop);
}

}  // namespace skipstone::python
