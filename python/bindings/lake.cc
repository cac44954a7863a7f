#include "skipstone/lake.h"

#include <nanobind/stl/optional.h>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

Lake Open(const nb::bytes& address, const nb::bytes& data_path, const nb::bytes& metadata_schema,
          const nb::bytes& index_dir, bool create, bool moved, const ContextHandle& in) {
  const std::string_view view = View(address);
  const LakeOptions options{.data_path = std::string(View(data_path)),
                            .metadata_schema = std::string(View(metadata_schema)),
                            .index_dir = std::string(View(index_dir)),
                            .context = in.context,
                            .create = create,
                            .moved = moved};
  return Blocking([&] { return Lake::Open(view, options); });
}

TableHandle OpenTable(const Lake& self, const nb::bytes& name, std::optional<int64_t> snapshot) {
  const std::string_view view = View(name);
  return {Blocking([&] { return self.OpenTable(view, snapshot); })};
}

int64_t SnapshotAt(const Lake& self, int64_t micros) {
  using std::chrono::microseconds;
  return Blocking(
      [&] { return self.SnapshotAt(std::chrono::sys_time<microseconds>(microseconds(micros))); });
}

int64_t CreateTag(const Lake& self, const nb::bytes& name, std::optional<int64_t> snapshot) {
  const std::string text(View(name));
  return Blocking([&] { return self.CreateTag(text, snapshot); });
}

nb::dict Tags(const Lake& self) {
  nb::dict tags;
  for (const auto& [name, id] : Blocking([&] { return self.Tags(); })) tags[Text(name)] = id;
  return tags;
}

int64_t SnapshotOfTag(const Lake& self, const nb::bytes& name) {
  const std::string text(View(name));
  return Blocking([&] { return self.SnapshotOfTag(text); });
}

void DropTag(const Lake& self, const nb::bytes& name) {
  const std::string text(View(name));
  Blocking([&] { return self.DropTag(text); });
}

}  // namespace

void BindLake(nb::module_& module) {
  using Self = const Lake&;
  const auto any = nb::arg();
  const auto optional = nb::arg().none();
  nb::class_<Lake>(module, "Lake")
      .def_static("open", Open)
      .def("address", [](Self self) { return Path(self.address()); })
      .def("data_path", [](Self self) { return Path(self.data_path()); })
      .def(
          "tables",
          [](Self self, std::optional<int64_t> snapshot) {
            return ListOf(Blocking([&] { return self.Tables(snapshot); }), Text);
          },
          optional)
      .def("table", OpenTable, any, optional)
      .def("snapshots",
           [](Self self) { return ExportTable(Blocking([&] { return self.Snapshots(); })); })
      .def("discard", [](Self self) { Blocking([&] { return self.Discard(); }); })
      .def("snapshot_at", SnapshotAt)
      .def("create_tag", CreateTag, any, optional)
      .def("tags", Tags)
      .def("snapshot_of_tag", SnapshotOfTag)
      .def("drop_tag", DropTag)
      .def("serialize", [](Self self) { return Bytes(Check(self.Serialize())); })
      .def_static("deserialize", [](const nb::bytes& bytes, const ContextHandle& in) {
        return Check(Lake::Deserialize(View(bytes), in.context));
      });
}

}  // namespace skipstone::python
