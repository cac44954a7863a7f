// Making errors of a known kind.
#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <sstream>
#include <string>
#include <string_view>

#include "skipstone/error.h"

namespace skipstone {

using arrow::Result;
using arrow::Status;

Status MakeError(ErrorKind kind, std::string message);

template <typename... Parts>
std::string Concat(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return std::move(out).str();
}

// Kept out of line, so that checks in hot loops stay small.
template <typename... Parts>
[[gnu::cold, gnu::noinline]] Status Error(ErrorKind kind, const Parts&... parts) {
  return MakeError(kind, Concat(parts...));
}

// An error in a file's bytes. A caller that knows the path adds it with InFile().
template <typename... Parts>
Status Corrupt(const Parts&... parts) {
  return Error(ErrorKind::kFile, parts...);
}

// Puts `path` in front of the message, unless it is there already. An error of no known kind
// becomes ErrorKind::kFile. OK and cancellation pass through.
Status InFile(std::string_view path, const Status& status);

template <typename T>
Result<T> InFile(std::string_view path, Result<T> result) {
  if (result.ok()) return result;
  return InFile(path, result.status());
}

// The Status for the exception being handled. libparquet and the standard library throw; we do not.
Status FromCurrentException();

// Calls `body`, which returns a Status or Result, and turns what it throws into an error.
template <typename Body>
auto CatchExceptions(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception&) {
    return FromCurrentException();
  }
}

}  // namespace skipstone
