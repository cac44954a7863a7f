#include <utility>

#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

// Holds Python to the rules of a Run. The GIL guards `state_`.
class RunHandle {
 public:
  explicit RunHandle(std::shared_ptr<Run> run) : run_(std::move(run)) {}
  RunHandle(RunHandle&&) = default;

  ~RunHandle() {
    if (!run_) return;
    const GilRelease release;  // Stopping waits for the pool threads.
    run_.reset();
  }

  const Run& run() const { return *run_; }

  nb::object Next() {
    const auto batch = Use([&] { return run_->Next(); });
    if (!batch) return nb::none();
    return ExportBatch(*batch);
  }

  nb::object ReadAll() {
    return ExportTable(Use([&] { return run_->ReadAll(); }));
  }

  void Close() {
    if (state_ == State::kClosed) return;
    RequireIdle();
    state_ = State::kClosed;
    Blocking([&] { return run_->Close(); });
  }

 private:
  enum class State : uint8_t { kIdle, kBusy, kFailed, kClosed };

  void RequireIdle() const {
    if (state_ == State::kBusy) Raise(ErrorKind::kArgument, "another thread is reading this run");
  }

  // A run that stopped early must never look as if it had reached its end.
  template <typename Body>
  typename std::invoke_result_t<Body>::ValueType Use(const Body& body) {
    RequireIdle();
    if (state_ != State::kIdle) {
      Raise(ErrorKind::kArgument,
            "this run was closed or has failed; start another with to_batches()");
    }
    state_ = State::kBusy;
    try {
      auto value = Blocking(body);
      state_ = State::kIdle;
      return value;
    } catch (const std::exception&) {
      state_ = State::kFailed;
      throw;
    }
  }

  std::shared_ptr<Run> run_;
  State state_ = State::kIdle;
};

nb::dict ProgressFields(const Progress& progress) {
  nb::dict fields;
  fields["files_done"] = progress.files_done;
  fields["files_total"] = progress.files_total;
  fields["rows"] = progress.rows;
  return fields;
}

}  // namespace

nb::object WrapRun(std::shared_ptr<Run> run) { return nb::cast(RunHandle(std::move(run))); }

void BindRun(nb::module_& module) {
  using Self = const RunHandle&;
  nb::class_<RunHandle>(module, "Run")
      .def("schema", [](Self self) { return ExportSchema(*self.run().schema()); })
      .def("stats", [](Self self) { return StatsFields(self.run().stats()); })
      .def("progress", [](Self self) { return ProgressFields(self.run().progress()); })
      .def("next", &RunHandle::Next)
      .def("read_all", &RunHandle::ReadAll)
      .def("close", &RunHandle::Close);
}

}  // namespace skipstone::python
