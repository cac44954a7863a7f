#include "c/call.h"

#include <algorithm>
#include <new>
#include <stdexcept>

struct skipstone_error {
  arrow::Status status;
};

namespace skipstone::c {
namespace {

// Calls nest where a writer reads one of our own streams.
struct WatchedCall {
  const CancelWatch& watch;
  const WatchedCall* outer;
};
thread_local const WatchedCall* innermost_call = nullptr;

struct NullString : std::invalid_argument {
  NullString() : std::invalid_argument("a string has a size, but its data is NULL") {}
};

Status Caught(const std::function<Status()>& body) {
  try {
    return body();
  } catch (const NullString& error) {
    return Error(ErrorKind::kArgument, error.what());
  } catch (const std::exception&) {
    return FromCurrentException();
  }
}

skipstone_code CodeOf(const Status& status) {
  if (status.ok()) return SKIPSTONE_OK;
  switch (KindOf(status)) {
    case ErrorKind::kArgument:
      return SKIPSTONE_ERROR_ARGUMENT;
    case ErrorKind::kFilter:
      return SKIPSTONE_ERROR_FILTER;
    case ErrorKind::kSchema:
      return SKIPSTONE_ERROR_SCHEMA;
    case ErrorKind::kFile:
      return SKIPSTONE_ERROR_FILE;
    case ErrorKind::kRowId:
      return SKIPSTONE_ERROR_ROW_ID;
    case ErrorKind::kCancelled:
      return SKIPSTONE_ERROR_CANCELLED;
    case ErrorKind::kCatalog:
      return SKIPSTONE_ERROR_CATALOG;
    case ErrorKind::kSnapshotExpired:
      return SKIPSTONE_ERROR_SNAPSHOT_EXPIRED;
    case ErrorKind::kConflict:
      return SKIPSTONE_ERROR_CONFLICT;
    case ErrorKind::kQuery:
      return SKIPSTONE_ERROR_QUERY;
    case ErrorKind::kOther:
      break;
  }
  return SKIPSTONE_ERROR_OTHER;
}

}  // namespace

Status Watched(const CancelWatch& watch, const std::function<Status()>& body) {
  const WatchedCall call{watch, innermost_call};
  innermost_call = &call;
  Status status = Caught(body);
  innermost_call = call.outer;
  return status;
}

bool IsCancelled() {
  for (const WatchedCall* call = innermost_call; call != nullptr; call = call->outer) {
    if (call->watch.cancelled()) return true;
  }
  return false;
}

skipstone_code Report(const Status& status, skipstone_error** error) {
  if (!status.ok() && error != nullptr) {
    try {
      *error = new skipstone_error{status};
    } catch (const std::bad_alloc&) {
      *error = nullptr;
    }
  }
  return CodeOf(status);
}

skipstone_code Call(Required required, skipstone_error** error,
                    const std::function<Status()>& body) {
  if (std::ranges::find(required, nullptr) != required.end()) {
    return Report(Error(ErrorKind::kArgument, "a required pointer is NULL"), error);
  }
  return Report(Caught(body), error);
}

std::string_view View(skipstone_string string) {
  if (string.size == 0) return {};
  if (string.data == nullptr) throw NullString();
  return {string.data, string.size};
}

std::vector<std::string> Strings(const skipstone_string* strings, size_t count) {
  std::vector<std::string> copies(count);
  for (size_t i = 0; i < count; ++i) copies[i] = View(strings[i]);
  return copies;
}

Status PutBuffer(std::string_view bytes, skipstone_buffer* out) {
  char* const data = new char[bytes.size() + 1];
  *std::ranges::copy(bytes, data).out = '\0';
  *out = {data, bytes.size()};
  return Status::OK();
}

}  // namespace skipstone::c

void skipstone_buffer_free(skipstone_buffer* buffer) {
  if (buffer != nullptr) delete[] std::exchange(*buffer, {}).data;
}

// An error is null only if there was no memory for it.
skipstone_code skipstone_error_code(const skipstone_error* error) {
  return error != nullptr ? skipstone::c::CodeOf(error->status) : SKIPSTONE_ERROR_OTHER;
}

const char* skipstone_error_message(const skipstone_error* error) {
  return error != nullptr ? error->status.message().c_str() : "out of memory";
}

void skipstone_error_free(skipstone_error* error) { delete error; }
