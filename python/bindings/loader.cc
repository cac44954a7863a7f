#include "skipstone/loader.h"

#include <nanobind/stl/optional.h>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

Loader MakeLoader(const Scan& scan, int64_t batch_size, bool shuffle, uint64_t seed, int64_t rank,
                  int64_t world_size) {
  return Blocking(
      [&] { return Loader::Make(scan, {batch_size, shuffle, seed, rank, world_size}); });
}

nb::object ReadEpoch(const Loader& self, int64_t epoch, int64_t first_batch, int64_t stride) {
  return WrapRun(Check(self.Read({epoch, first_batch, stride})));
}

nb::tuple LoaderStateFields(const Loader& self) {
  const LoaderState state = self.state();
  return nb::make_tuple(state.version, state.snapshot_id, state.rows, state.fingerprint,
                        state.batch_size, state.shuffle, state.seed, state.world_size);
}

Loader ResumeLoader(const Loader& self, int64_t version, std::optional<int64_t> snapshot_id,
                    int64_t rows, uint64_t fingerprint, int64_t batch_size, bool shuffle,
                    uint64_t seed, int64_t world_size) {
  const LoaderState state = {version,    snapshot_id, rows, fingerprint,
                             batch_size, shuffle,     seed, world_size};
  return Blocking([&] { return self.Resume(state); });
}

Loader DeserializeLoader(const nb::bytes& bytes, const ContextHandle& in) {
  const std::string_view view = View(bytes);
  return Blocking([&] { return Loader::Deserialize(view, in.context); });
}

}  // namespace

void BindLoader(nb::module_& module) {
  using Self = const Loader&;
  const auto any = nb::arg();
  nb::class_<Loader>(module, "Loader")
      .def_static("make", MakeLoader)
      .def_static("deserialize", DeserializeLoader)
      .def("schema", [](Self self) { return ExportSchema(*self.schema()); })
      .def("num_batches", &Loader::num_batches)
      .def("read", ReadEpoch)
      .def("state", LoaderStateFields)
      .def("resume", ResumeLoader, any, nb::arg().none(), any, any, any, any, any, any)
      .def("serialize",
           [](Self self) { return Bytes(Blocking([&] { return self.Serialize(); })); });
}

}  // namespace skipstone::python
