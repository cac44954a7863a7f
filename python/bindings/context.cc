#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include <utility>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {

void BindContext(nb::module_& module) {
  using Self = const ContextHandle&;
  nb::class_<ContextHandle>(module, "Context")
      .def_static("make",
                  [](int64_t memory_bytes, int threads, int io_threads) {
                    ContextOptions options{
                        .memory_bytes = memory_bytes, .threads = threads, .io_threads = io_threads};
                    AddHooks(options);
                    return ContextHandle{Check(Context::Make(std::move(options)))};
                  })
      .def("with_storage",
           [](Self self, StorageOptions options) {
             return ContextHandle{Check(self.context->WithStorage(std::move(options)))};
           })
      .def("memory_bytes", [](Self self) { return self.context->memory_bytes(); })
      .def("threads", [](Self self) { return self.context->threads(); })
      .def("io_threads", [](Self self) { return self.context->io_threads(); })
      .def("stats", [](Self self) { return StatsFields(self.context->stats()); })
      .def("memory_in_use", [](Self self) { return self.context->memory_in_use(); })
      .def("peak_memory", [](Self self) { return self.context->peak_memory(); })
      .def("clear_caches", [](Self self) {
        const GilRelease release;
        self.context->ClearCaches();
      });
}

}  // namespace skipstone::python
