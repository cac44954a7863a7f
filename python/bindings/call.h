// Calling the engine from Python: the GIL, errors, warnings and Ctrl-C.
#pragma once

#include <arrow/result.h>
#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "skipstone/context.h"
#include "skipstone/error.h"

namespace arrow {
class RecordBatchReader;
}

namespace skipstone::python {

namespace nb = nanobind;

// Lets other Python threads run. Does nothing on a thread that does not hold the GIL.
class GilRelease {
 public:
  GilRelease();
  ~GilRelease();
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;

 private:
  PyThreadState* state_;
};

// Throws the subclass of skipstone.Error for `kind`.
[[noreturn]] void Raise(ErrorKind kind, const std::string& message);

// Ends a call to the engine: issues its warnings, then throws what a signal handler raised
// meanwhile, or else the error in `status`. REQUIRES: the GIL.
void Check(const arrow::Status& status);

template <typename T>
T Check(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

// Runs `body` without the GIL, and checks the Status or Result that it returns.
template <typename Body>
auto Blocking(const Body& body) {
  return Check([&] {
    const GilRelease release;
    return body();
  }());
}

// An exiting process keeps its interpreter while one of these lives, for up to 10 seconds.
class ExitHold {
 public:
  ExitHold();
  ~ExitHold();
  ExitHold(const ExitHold&) = delete;
  ExitHold& operator=(const ExitHold&) = delete;
};

// Lets the engine run `body` with the GIL, on any thread. A Python error becomes the result, except
// that an interrupt stays set on the thread until the call is checked.
arrow::Status CallPython(const std::function<void()>& body);

// Makes a context with these options answer Ctrl-C, and keep its warnings for Check().
void AddHooks(ContextOptions& options);

// Wraps a run for another library, which may call it on any thread, with or without the GIL.
std::shared_ptr<arrow::RecordBatchReader> ForOtherLibrary(
    std::shared_ptr<arrow::RecordBatchReader> run);

// Stops the engine before the interpreter goes.
void ShutdownAtExit();

}  // namespace skipstone::python
