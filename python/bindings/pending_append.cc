#include "skipstone/pending_append.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <nanobind/stl/optional.h>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

// Python ends the append with close(), since a traceback may keep the object alive.
struct AppendHandle {
  PendingAppend& get() {
    if (!append) Raise(ErrorKind::kArgument, "this append has ended");
    return *append;
  }

  std::optional<PendingAppend> append;
};

AppendHandle Begin(const TableHandle& self, std::optional<Layout> layout, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  return {Blocking([&] { return PendingAppend::Begin(self.table, layout, options); })};
}

AppendHandle BeginOverwrite(const TableHandle& self, const nb::tuple& where,
                            std::optional<Layout> layout, const nb::tuple& write) {
  const WriteOptions options = ToWriteOptions(write);
  const Filter filter = ToFilter(where);
  return {
      Blocking([&] { return PendingAppend::BeginOverwrite(self.table, filter, layout, options); })};
}

void AddNewColumns(AppendHandle& self, nb::handle data) {
  const auto schema = ImportSchema(data);
  PendingAppend& append = self.get();
  Blocking([&] { return append.AddNewColumns(*schema); });
}

// A table of the one column.
nb::object Resume(AppendHandle& self, const nb::bytes& key) {
  const std::string name(View(key));
  PendingAppend& append = self.get();
  const auto keys = Blocking([&] { return append.Resume(name); });
  return ExportTable(arrow::Table::Make(arrow::schema({{name, keys->type()}}), {keys}));
}

nb::bytes WriteFiles(const nb::bytes& instructions, nb::handle data, const ContextHandle& in) {
  const std::string_view view = View(instructions);
  const auto rows = ImportStream(data);
  return Bytes(Blocking([&] { return PendingAppend::WriteFiles(view, *rows, in.context); }));
}

nb::dict Commit(AppendHandle& self, nb::handle receipts) {
  const std::vector<std::string> all = Strings(receipts);
  PendingAppend& append = self.get();
  return WriteFields(Blocking([&] { return append.Commit(all); }));
}

}  // namespace

void BindPendingAppend(nb::module_& module) {
  nb::class_<AppendHandle>(module, "PendingAppend")
      .def_static("begin", Begin, nb::arg(), nb::arg().none(), nb::arg())
      .def_static("begin_overwrite", BeginOverwrite, nb::arg(), nb::arg(), nb::arg().none(),
                  nb::arg())
      .def_static("write_files", WriteFiles)
      .def("add_new_columns", AddNewColumns)
      .def("resume", Resume)
      .def("instructions", [](AppendHandle& self) { return Bytes(self.get().instructions()); })
      .def("commit", Commit)
      .def("close", [](AppendHandle& self) {
        const GilRelease release;
        self.append.reset();
      });
}

}  // namespace skipstone::python
