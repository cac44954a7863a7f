#include <nanobind/stl/optional.h>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

nb::dict PieceFields(const TaskPiece& piece) {
  nb::dict fields;
  fields["path"] = Path(piece.path);
  fields["first_row_group"] = piece.first_row_group;
  fields["num_row_groups"] = piece.num_row_groups;
  fields["rows"] = piece.rows;
  fields["bytes"] = piece.bytes;
  fields["fully_matched"] = piece.fully_matched;
  return fields;
}

}  // namespace

void BindTask(nb::module_& module) {
  using Self = const Task&;
  nb::class_<Task>(module, "Task")
      .def("schema", [](Self self) { return ExportSchema(*self.schema()); })
      .def("num_rows", &Task::num_rows)
      .def("bytes", &Task::bytes)
      .def("num_pieces", [](Self self) { return self.pieces().size(); })
      .def("pieces", [](Self self) { return ListOf(self.pieces(), PieceFields); })
      .def("read",
           [](Self self, const ContextHandle& in) {
             return ExportTable(Blocking([&] { return self.Read(in.context); }));
           })
      .def("to_batches",
           [](Self self, const ContextHandle& in) {
             return WrapRun(Blocking([&] { return self.ToBatches(in.context); }));
           })
      .def("serialize", [](Self self) { return Bytes(Blocking([&] { return self.Serialize(); })); })
      .def_static("deserialize", [](const nb::bytes& bytes, const ContextHandle& in) {
        const std::string_view view = View(bytes);
        return Blocking([&] { return Task::Deserialize(view, in.context); });
      });
}

}  // namespace skipstone::python
