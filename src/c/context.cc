// Contexts, and what belongs to the whole process.
#include <algorithm>
#include <climits>
#include <cstdlib>
#include <string>

#include "base/short_lock.h"
#include "c/handles.h"
#include "c/options.h"
#include "c/reports.h"
#include "runtime/operation.h"
#include "sources/ducklake/sql/duckdb_library.h"

namespace skipstone::c {
namespace {

// Under a ShortLock. Never destroyed, since a call may be running at exit.
std::string& DuckDbPath() {
  static auto* const path = new std::string;
  return *path;
}

Result<std::shared_ptr<Context>> MakeContext(ContextOptions options) {
  runtime::SetProcessInterruptHook(IsCancelled);
  options.interrupted = IsCancelled;
  auto context = Context::Make(std::move(options));
  if (context.ok()) {
    // Only now, so that it runs before the statics that the context made in Arrow are destroyed.
    [[maybe_unused]] static const int registered = std::atexit(Shutdown);
  }
  return context;
}

skipstone_context* NewHandle(std::shared_ptr<Context> context) {
  return new skipstone_context{{std::move(context), std::make_shared<std::atomic<int64_t>>(0)}};
}

StorageOptions StorageOf(Options& given) {
  const auto pairs = given.Named("storage.");
  return {pairs.begin(), pairs.end()};
}

int ThreadsOf(Options& given, std::string_view key) {
  return static_cast<int>(std::clamp<int64_t>(given.Integer(key).value_or(0), INT_MIN, INT_MAX));
}

}  // namespace

const skipstone_context* OrDefault(const skipstone_context* context) {
  if (context != nullptr) return context;
  static const skipstone_context* const shared = NewHandle(MakeContext({}).ValueOrDie());
  return shared;
}

}  // namespace skipstone::c

using namespace skipstone;
using namespace skipstone::c;

const char* skipstone_version() { return SKIPSTONE_VERSION; }

void skipstone_shutdown() { Shutdown(); }

skipstone_code skipstone_set_duckdb_library(skipstone_string path, skipstone_error** error) {
  return Call({}, error, [&] {
    std::string copy(View(path));
    if (copy.empty() || copy.find('\0') != std::string::npos) {
      return Error(ErrorKind::kArgument,
                   "the path of DuckDB's library is empty or has a zero byte");
    }
    const ShortLock lock(&DuckDbPath());
    DuckDbPath().swap(copy);
    sql::SetDuckDbLocator([]() -> Result<std::string> {
      const ShortLock reading(&DuckDbPath());
      return DuckDbPath();
    });
    return Status::OK();
  });
}

skipstone_code skipstone_context_create(const skipstone_option* options, size_t n_options,
                                        skipstone_context** out, skipstone_error** error) {
  return Call({out}, error, [&] {
    Options given(options, n_options);
    ContextOptions wanted{.memory_bytes = given.Integer("memory_bytes").value_or(0),
                          .threads = ThreadsOf(given, "threads"),
                          .io_threads = ThreadsOf(given, "io_threads"),
                          .storage_options = StorageOf(given)};
    ARROW_RETURN_NOT_OK(given.Check());
    ARROW_ASSIGN_OR_RAISE(auto context, MakeContext(std::move(wanted)));
    *out = NewHandle(std::move(context));
    return Status::OK();
  });
}

skipstone_code skipstone_context_derive(const skipstone_context* parent,
                                        const skipstone_option* options, size_t n_options,
                                        skipstone_context** out, skipstone_error** error) {
  return Call({out}, error, [&] {
    Options given(options, n_options);
    StorageOptions storage = StorageOf(given);
    ARROW_RETURN_NOT_OK(given.Check());
    std::shared_ptr<Context> context = OrDefault(parent)->value;
    if (!storage.empty()) {
      ARROW_ASSIGN_OR_RAISE(context, context->WithStorage(std::move(storage)));
    }
    *out = NewHandle(std::move(context));
    return Status::OK();
  });
}

void skipstone_context_cancel(skipstone_context* context) { ++*OrDefault(context)->cancels; }

skipstone_code skipstone_context_stats(const skipstone_context* context, skipstone_buffer* out,
                                       skipstone_error** error) {
  return Call({out}, error, [&] { return PutBuffer(ToJson(*OrDefault(context)->value), out); });
}

void skipstone_context_free(skipstone_context* context) { delete context; }
