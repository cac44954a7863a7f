#include "skipstone/plan_driver.h"

#include <nanobind/stl/optional.h>

#include "base/error.h"
#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

nb::object BytesOrNone(const std::optional<std::string>& bytes) {
  return bytes ? nb::object(Bytes(*bytes)) : nb::none();
}

// An object with the methods of skipstone.ray.footers.Readers.
class PythonReaders final : public FooterReaders {
 public:
  explicit PythonReaders(nb::handle readers) : readers_(readers) {}

  arrow::Result<int> Open(std::string_view instructions, int wanted) override {
    ARROW_RETURN_NOT_OK(
        Call([&] { wanted = nb::cast<int>(readers_.attr("open")(Bytes(instructions), wanted)); }));
    return wanted;
  }

  arrow::Result<bool> HasRoom() override {
    bool room = false;
    ARROW_RETURN_NOT_OK(Call([&] { room = nb::cast<bool>(readers_.attr("has_room")()); }));
    return room;
  }

  arrow::Status Send(std::string_view request) override {
    return Call([&] { readers_.attr("send")(Bytes(request)); });
  }

  arrow::Result<std::optional<std::string>> Receive() override {
    std::optional<std::string> result;
    ARROW_RETURN_NOT_OK(Call([&] {
      const nb::object bytes = readers_.attr("receive")();
      if (!bytes.is_none()) result = View(nb::cast<nb::bytes>(bytes));
    }));
    return result;
  }

 private:
  // The driver may get over a reader's FileError. Any other stays set until the call is checked.
  static arrow::Status Call(const std::function<void()>& body) {
    arrow::Status raised;
    ARROW_RETURN_NOT_OK(CallPython([&] {
      try {
        Check(arrow::Status::OK());  // What has been logged should not wait for the next task.
        body();
      } catch (nb::python_error& error) {
        if (error.matches(nb::module_::import_("skipstone.errors").attr("FileError"))) {
          raised = MakeError(ErrorKind::kFile, nb::str(error.value()).c_str());
          return;
        }
        error.restore();
        raised = arrow::Status::Cancelled("the footer readers failed");
      }
    }));
    return raised;
  }

  nb::handle readers_;
};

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
  nb::class_<PlanDriver>(module, "PlanDriver")
      .def_static(
          "make",
          [](const Scan& scan, std::optional<int64_t> task_bytes, int64_t least_tasks,
             std::optional<int64_t> files_per_reader, int max_readers) {
            const PlanOptions options = {task_bytes, least_tasks, files_per_reader, max_readers};
            return Blocking([&] { return PlanDriver::Make(scan, options); });
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg())
      .def_static(
          "known_count",
          [](const Scan& scan) { return Blocking([&] { return PlanDriver::KnownCount(scan); }); })
      .def("next", [](PlanDriver& self, nb::handle given) -> nb::object {
        PythonReaders readers(given);
        const std::optional<PlanStep> step = Blocking([&] { return self.Next(readers); });
        if (!step) return nb::none();
        return nb::make_tuple(step->restarted,
                              ListOf(step->tasks, [](const Task& task) { return task; }));
      });
}

}  // namespace skipstone::python
