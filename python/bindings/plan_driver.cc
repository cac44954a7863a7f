#include "skipstone/plan_driver.h"

#include <nanobind/stl/optional.h>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

nb::object BytesOrNone(const std::optional<std::string>& bytes) {
  return bytes ? nb::object(Bytes(*bytes)) : nb::none();
}

void BindFooterReader(nb::module_& module) {
  nb::class_<FooterReader>(module, "FooterReader")
      .def_static("make",
                  [](const nb::bytes& instructions, const ContextHandle& in) {
                    const std::string_view view = View(instructions);
                    return Blocking([&] { return FooterReader::Make(view, in.context); });
                  })
      .def("start",
           [](FooterReader& self, const nb::bytes& request) {
             const std::string_view view = View(request);
             Blocking([&] { return self.Start(view); });
           })
      .def("next", [](FooterReader& self, int64_t files) {
        return BytesOrNone(Blocking([&] { return self.Next(files); }));
      });
}

}  // namespace

void BindPlanDriver(nb::module_& module) {
  BindFooterReader(module);
  using Self = PlanDriver&;
  nb::class_<PlanDriver>(module, "PlanDriver")
      .def_static(
          "make",
          [](const Scan& scan, std::optional<int64_t> task_bytes, int64_t least_tasks) {
            return Blocking([&] { return PlanDriver::Make(scan, {task_bytes, least_tasks}); });
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def_static(
          "known_count",
          [](const Scan& scan) { return Blocking([&] { return PlanDriver::KnownCount(scan); }); })
      .def("files_waiting", &PlanDriver::files_waiting)
      .def("remote", &PlanDriver::remote)
      .def("has_limit", &PlanDriver::has_limit)
      .def("files_held", &PlanDriver::files_held)
      .def("done", &PlanDriver::done)
      .def("instructions",
           [](Self self) { return Bytes(Blocking([&] { return self.Instructions(); })); })
      .def("next_request",
           [](Self self, int readers) {
             return BytesOrNone(Blocking([&] { return self.NextRequest(readers); }));
           })
      .def("accept",
           [](Self self, const nb::bytes& result) {
             const std::string_view view = View(result);
             Blocking([&] { return self.Accept(view); });
           })
      .def("read_here", [](Self self) { Blocking([&] { return self.ReadHere(); }); })
      .def(
          "take_tasks",
          [](Self self) { return ListOf(self.TakeTasks(), [](const Task& task) { return task; }); })
      .def("relocate", [](Self self) { return Blocking([&] { return self.Relocate(); }); });
}

}  // namespace skipstone::python
