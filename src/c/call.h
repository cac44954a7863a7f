// The boundary of a call from C: its arguments, its error, and what may cancel it.
#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "skipstone/skipstone.h"

namespace skipstone::c {

// How often a context has been cancelled. All that was opened in it shares the count.
using Cancels = std::shared_ptr<std::atomic<int64_t>>;

// Notices the cancels that come after it was made.
class CancelWatch {
 public:
  explicit CancelWatch(Cancels cancels) : cancels_(std::move(cancels)), seen_(*cancels_) {}

  void Cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_ || *cancels_ != seen_; }

 private:
  Cancels cancels_;
  int64_t seen_;
  std::atomic<bool> cancelled_ = false;
};

// Runs `body` so that `watch` can interrupt it. Nothing is thrown.
Status Watched(const CancelWatch& watch, const std::function<Status()>& body);
// The `interrupted` hook of every context.
bool IsCancelled();

template <typename Value>
struct Handle {
  Value value;
  Cancels cancels;
};

// Gives C the code of `status`, and its error.
skipstone_code Report(const Status& status, skipstone_error** error);

using Required = std::initializer_list<const void*>;

// Runs `body` unless a required pointer is null, and reports how it went.
skipstone_code Call(Required required, skipstone_error** error,
                    const std::function<Status()>& body);

// The same for a call on a handle, which its context can cancel.
template <typename Value>
skipstone_code Call(const Handle<Value>* handle, Required required, skipstone_error** error,
                    const std::function<Status()>& body) {
  if (handle == nullptr) return Call({handle}, error, body);
  return Call(required, error, [&] { return Watched(CancelWatch(handle->cancels), body); });
}

// For the required pointers: an array may be null if it is empty.
inline const void* Items(const void* items, size_t count) { return count == 0 ? "" : items; }

// Throws if the data is null and the size is not 0, so it belongs within a Call().
std::string_view View(skipstone_string string);
std::vector<std::string> Strings(const skipstone_string* strings, size_t count);
Status PutBuffer(std::string_view bytes, skipstone_buffer* out);

// Sets `*out` to a new handle in the context of `parent`.
template <typename Child, typename Value, typename Parent>
Status PutHandle(Result<Value> value, const Parent& parent, Child** out) {
  ARROW_RETURN_NOT_OK(value.status());
  *out = new Child{{std::move(value).ValueUnsafe(), parent.cancels}};
  return Status::OK();
}

// Releases a struct of Arrow's C interface that a call was given, unless the call has moved it.
template <typename Struct>
class Given {
 public:
  explicit Given(Struct* given) : given_(given) {}
  ~Given() {
    if (given_ != nullptr && given_->release != nullptr) given_->release(given_);
  }
  Given(const Given&) = delete;
  Given& operator=(const Given&) = delete;

 private:
  Struct* given_;
};

}  // namespace skipstone::c
