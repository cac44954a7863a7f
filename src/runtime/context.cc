#include "skipstone/context.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/access.h"
#include "runtime/runtime.h"

namespace skipstone {
namespace {

constexpr int kMaxThreads = 4096;
constexpr int64_t kMinMemory = int64_t{1} << 20;

int UsableCores() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  // A container's quota. The file holds "max" when there is none, which does not parse.
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<int>(std::clamp<int64_t>(cores, 1, kMaxThreads));
}

int64_t UsableMemory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    int64_t limit = 0;
    if (std::ifstream(path) >> limit && limit > 0) bytes = std::min(bytes, limit);
  }
  return bytes;
}

Status CheckThreads(const char* name, int threads) {
  if (threads >= 1 && threads <= kMaxThreads) return Status::OK();
  return Error(ErrorKind::kArgument, name, " is ", threads, "; it must be from 1 to ", kMaxThreads);
}

std::shared_ptr<Context> ContextOver(std::shared_ptr<runtime::Runtime> runtime,
                                     StorageOptions options) {
  auto storage = std::make_unique<runtime::StorageSlot>();
  storage->options = std::move(options);
  return std::make_shared<Context>(Access::Make<Context>(std::move(runtime), std::move(storage)));
}

}  // namespace

Result<std::shared_ptr<Context>> Context::Make(ContextOptions options) {
  static const int cores = UsableCores();
  static const int64_t memory = UsableMemory();

  if (options.memory_bytes == 0) options.memory_bytes = std::max(memory / 4, kMinMemory);
  if (options.threads == 0) options.threads = cores;
  const int requests =
      options.io_threads == 0 ? std::clamp(4 * cores, 64, kMaxThreads) : options.io_threads;
  if (options.io_threads == 0) options.io_threads = std::clamp(4 * cores, 8, kMaxThreads);
  if (options.memory_bytes < kMinMemory) {
    return Error(ErrorKind::kArgument, "memory is ", options.memory_bytes,
                 " bytes; it must be at least 1 MiB");
  }
  ARROW_RETURN_NOT_OK(CheckThreads("threads", options.threads));
  ARROW_RETURN_NOT_OK(CheckThreads("io_threads", options.io_threads));

  ARROW_ASSIGN_OR_RAISE(runtime::ThreadPool cpu, runtime::ThreadPool::Make(options.threads));
  ARROW_ASSIGN_OR_RAISE(runtime::ThreadPool io, runtime::ThreadPool::Make(options.io_threads));
  ARROW_ASSIGN_OR_RAISE(runtime::ThreadPool remote, runtime::ThreadPool::Make(requests));
  StorageOptions storage_options = std::exchange(options.storage_options, {});
  auto runtime = std::make_shared<runtime::Runtime>(std::move(options), std::move(cpu),
                                                    std::move(io), std::move(remote));
  return ContextOver(std::move(runtime), std::move(storage_options));
}

Result<std::shared_ptr<Context>> Context::WithStorage(StorageOptions options) const {
  return ContextOver(impl_->runtime, std::move(options));
}

const std::shared_ptr<Context>& Context::Default() {
  // Never destroyed: joining threads from a static destructor can hang the exit.
  static const auto* const context = new std::shared_ptr<Context>(Make().ValueOrDie());
  return *context;
}

int64_t Context::memory_bytes() const { return impl_->runtime->budget.limit(); }
int Context::threads() const { return impl_->runtime->cpu.size(); }
int Context::io_threads() const { return impl_->runtime->io.size(); }
Stats Context::stats() const { return impl_->runtime->totals.Snapshot(); }
int64_t Context::memory_in_use() const { return impl_->runtime->budget.used(); }
int64_t Context::peak_memory() const { return impl_->runtime->budget.peak(); }
void Context::ClearCaches() { impl_->runtime->cache.Clear(); }

}  // namespace skipstone
