#include "call.h"

#include <arrow/array/concatenate.h>
#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "convert.h"
#include "runtime/operation.h"

namespace skipstone::python {
namespace {

std::atomic<bool> exiting = false;
std::atomic<int> exit_holds = 0;

// The engine warns on the calling thread, which may not hold the GIL until the call is over.
thread_local std::vector<std::string> pending_warnings;
thread_local std::vector<std::string> pending_logs;

// Python runs signal handlers on this thread only. In a forked child it is the one that forked.
bool OnMainThread() { return gettid() == getpid(); }

bool HoldsGil() {
#ifdef Py_LIMITED_API
  // The stable ABI lacks PyGILState_Check(). From 3.12 on, only the holder has a current state.
  return PyThreadState_GetDict() != nullptr;
#else
  return PyGILState_Check() != 0;
#endif
}

// Once the interpreter is being torn down, Python ends any other thread that asks for the GIL by
// unwinding its stack, and unwinding through a destructor aborts. Such a thread sleeps instead.
template <typename Body>
void SleepIfUnwound(const Body& body) {
  try {
    body();
  } catch (...) {
    for (;;) pause();
  }
}

// Runs `body`, which must not throw, with the GIL.
template <typename Body>
void WithGil(const Body& body) {
  if (exiting) return;
  SleepIfUnwound([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    body();
    PyGILState_Release(state);
  });
}

// What a signal handler raises stays set on the thread until the call is checked.
bool Interrupted() {
  bool raised = false;
  if (OnMainThread()) WithGil([&] { raised = PyErr_Occurred() || PyErr_CheckSignals() != 0; });
  return raised;
}

nb::object FromErrorsModule(const char* name) {
  return nb::module_::import_("skipstone.errors").attr(name);
}

void IssueWarnings() {
  if (pending_logs.empty() && pending_warnings.empty()) return;
  const ExitHold hold;
  for (const std::string& message : std::exchange(pending_logs, {})) {
    FromErrorsModule("log")(Text(message));
  }
  for (const std::string& message : std::exchange(pending_warnings, {})) {
    FromErrorsModule("warn")(Text(message));
  }
}

const char* ClassName(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kArgument:
      return "ArgumentError";
    case ErrorKind::kFilter:
      return "FilterError";
    case ErrorKind::kQuery:
      return "QueryError";
    case ErrorKind::kSchema:
      return "SchemaError";
    case ErrorKind::kFile:
      return "FileError";
    case ErrorKind::kRowId:
      return "RowIdError";
    case ErrorKind::kCancelled:
      return "CancelledError";
    case ErrorKind::kCatalog:
      return "CatalogError";
    case ErrorKind::kSnapshotExpired:
      return "SnapshotExpired";
    case ErrorKind::kConflict:
      return "ConflictError";
    case ErrorKind::kOther:
      break;
  }
  return "Error";
}

bool HasSlicedParent(const std::shared_ptr<arrow::ArrayData>& array) {
  if (array->child_data.empty()) return false;
  return array->offset != 0 || std::ranges::any_of(array->child_data, HasSlicedParent);
}

// From a slice of a struct within a struct, DuckDB reads the values of other rows.
arrow::Status CopyNestedSlices(std::shared_ptr<arrow::RecordBatch>& batch) {
  for (int i = 0; batch && i < batch->num_columns(); ++i) {
    if (!HasSlicedParent(batch->column_data(i))) continue;
    ARROW_ASSIGN_OR_RAISE(const auto copy, arrow::Concatenate({batch->column(i)}));
    ARROW_ASSIGN_OR_RAISE(batch, batch->SetColumn(i, batch->schema()->field(i), copy));
  }
  return arrow::Status::OK();
}

class ForeignRun final : public arrow::RecordBatchReader {
 public:
  explicit ForeignRun(std::shared_ptr<arrow::RecordBatchReader> run) : run_(std::move(run)) {}

  ~ForeignRun() override {
    const GilRelease release;
    run_.reset();
  }

  std::shared_ptr<arrow::Schema> schema() const override { return run_->schema(); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const GilRelease release;
    arrow::Status status = run_->ReadNext(batch);
    if (status.ok()) status = CopyNestedSlices(*batch);
    if (status.IsCancelled() || !pending_warnings.empty() || !pending_logs.empty()) {
      WithGil([&] { Settle(status); });
    }
    // Consumers show the whole status as text, and the kind would only be noise there.
    return status.ok() ? status : status.WithDetail(nullptr);
  }

 private:
  // No Python exception can cross the C stream interface, so each becomes the stream's error.
  static void Settle(arrow::Status& status) {
    try {
      Check(arrow::Status::OK());
    } catch (const nb::python_error& error) {
      // Sent again, so that the caller still gets a KeyboardInterrupt when Python resumes.
      if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
      if (status.ok()) status = arrow::Status::Invalid(error.what());
    }
  }

  std::shared_ptr<arrow::RecordBatchReader> run_;
};

}  // namespace

GilRelease::GilRelease()
    : state_(Py_IsInitialized() && HoldsGil() ? PyEval_SaveThread() : nullptr) {}

GilRelease::~GilRelease() {
  if (state_) SleepIfUnwound([&] { PyEval_RestoreThread(state_); });
}

void Raise(ErrorKind kind, const std::string& message) {
  PyErr_SetObject(FromErrorsModule(ClassName(kind)).ptr(), Text(message).ptr());
  throw nb::python_error();
}

void Check(const arrow::Status& status) {
  if (PyErr_Occurred()) {
    pending_warnings.clear();
    throw nb::python_error();
  }
  if (exiting && !OnMainThread()) {
    // The one exception that ends a daemon thread without a traceback.
    PyErr_SetNone(PyExc_SystemExit);
    throw nb::python_error();
  }
  IssueWarnings();
  if (!status.ok()) Raise(KindOf(status), status.message());
}

ExitHold::ExitHold() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { exit_holds = 0; });
  ++exit_holds;
}

ExitHold::~ExitHold() { --exit_holds; }

arrow::Status CallPython(const std::function<void()>& body) {
  arrow::Status status = arrow::Status::Cancelled("the call was interrupted");
  WithGil([&] {
    try {
      body();
      status = arrow::Status::OK();
    } catch (nb::python_error& error) {
      if (error.matches(PyExc_Exception)) {
        status = arrow::Status::IOError(nb::str(error.value()).c_str());
      } else {
        error.restore();
      }
    } catch (const std::exception& error) {
      status = arrow::Status::Invalid(error.what());
    }
  });
  return status;
}

void AddHooks(ContextOptions& options) {
  runtime::SetProcessInterruptHook(Interrupted);
  options.interrupted = Interrupted;
  options.on_warning = [](const std::string& message) { pending_warnings.push_back(message); };
  options.on_log = [](const std::string& message) { pending_logs.push_back(message); };
}

std::shared_ptr<arrow::RecordBatchReader> ForOtherLibrary(
    std::shared_ptr<arrow::RecordBatchReader> run) {
  return std::make_shared<ForeignRun>(std::move(run));
}

void ShutdownAtExit() {
  exiting = true;
  const GilRelease release;
  Shutdown();
  constexpr int kLongestWaitMs = 10'000;
  for (int waited = 0; exit_holds > 0 && waited < kLongestWaitMs; ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace skipstone::python
