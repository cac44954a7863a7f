#include "io/mapped_file.h"

#include <arrow/buffer.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <utility>

#include "io/folder.h"
#include "io/listing.h"

namespace skipstone::io {
namespace {

// Where a mapping lies. The signal handler walks their list, so they are used again, never freed.
struct MappedRange {
  std::atomic<size_t> size = 0;  // 0 if it is free.
  std::atomic<char*> start = nullptr;
  MappedRange* next = nullptr;
};

std::atomic<MappedRange*> mapped_ranges = nullptr;
struct sigaction earlier_bus_action;

// Reading a page that was cut off, or that the disk cannot give, would end the process. The whole
// mapping turns to zeros instead, which WasWrittenTo() then sees.
void OnBusError(int number, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;
  for (MappedRange* range = mapped_ranges; is_fault && range != nullptr; range = range->next) {
    char* const start = range->start;
    const size_t size = range->size;
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(info->si_addr) - reinterpret_cast<uintptr_t>(start);
    if (start != nullptr && start == range->start && offset < size &&
        mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start) {
      return;
    }
  }
  if (earlier_bus_action.sa_handler == SIG_DFL || earlier_bus_action.sa_handler == SIG_IGN) {
    sigaction(number, &earlier_bus_action, nullptr);
    raise(number);
  } else if ((earlier_bus_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_bus_action.sa_sigaction(number, info, context);
  } else {
    earlier_bus_action.sa_handler(number);
  }
}

MappedRange& GuardRange(void* start, size_t size) {
  [[maybe_unused]] static const int installed = [] {
    struct sigaction action{};
    action.sa_sigaction = OnBusError;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    return sigaction(SIGBUS, &action, &earlier_bus_action);
  }();
  MappedRange* range = mapped_ranges;
  for (; range != nullptr; range = range->next) {
    if (size_t unused = 0; range->size.compare_exchange_strong(unused, size)) break;
  }
  if (range == nullptr) {
    range = new MappedRange{.size = size};
    while (!mapped_ranges.compare_exchange_weak(range->next, range)) {
    }
  }
  range->start = static_cast<char*>(start);
  return *range;
}

// Arrow's own mapping keeps a descriptor, and a graph may have thousands of files.
class Mapping final : public arrow::Buffer {
 public:
  Mapping(void* start, int64_t size)
      : arrow::Buffer(static_cast<const uint8_t*>(start), size),
        range_(GuardRange(start, size)),
        first_tail_(tail()) {}
  ~Mapping() override {
    munmap(range_.start.exchange(nullptr), size());
    range_.size = 0;
  }

  // Our files end in a checksum, so this tells of a cut even when the path names another file.
  bool HasAnotherTail() const { return tail() != first_tail_; }

 private:
  std::string_view tail() const {
    return std::string_view(*this).substr(std::max<int64_t>(size() - 16, 0));
  }

  MappedRange& range_;
  std::string first_tail_;
};

FileIdentity ModifiedAs(const std::string& path, const struct stat& status) {
  return {path, status.st_size, status.st_ino,
          (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec};
}

Result<std::optional<MappedFile>> MapDescriptor(int descriptor, const std::string& path) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return SystemError(path, "examine it");
  if (status.st_size == 0) return Corrupt(path, ": it is empty");
  void* const start = mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) return SystemError(path, "map it");
  return MappedFile{ModifiedAs(path, status), std::make_shared<Mapping>(start, status.st_size)};
}

}  // namespace

Result<std::optional<MappedFile>> MappedFile::Open(const std::string& path, Operation& operation) {
  if (IsRemote(path)) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<FileIdentity> object, FindFile(path, operation));
    if (!object) return std::nullopt;
    if (!operation.runtime().budget.Fits(object->size)) {
      return Corrupt(path, ": it does not fit the memory budget, and an object cannot be mapped");
    }
    ARROW_ASSIGN_OR_RAISE(auto bytes,
                          InputFile(*object, operation, std::nullopt).Read({0, object->size}));
    return MappedFile{*object, std::move(bytes)};
  }
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    return SystemError(path, "open it");
  }
  auto mapped = MapDescriptor(descriptor, path);
  close(descriptor);
  return mapped;
}

bool MappedFile::WasWrittenTo() const {
  if (IsRemote(identity.path)) return false;
  struct stat now{};
  return (stat(identity.path.c_str(), &now) == 0 && now.st_ino == identity.inode &&
          ModifiedAs(identity.path, now) != identity) ||
         static_cast<const Mapping&>(*bytes).HasAnotherTail();
}

}  // namespace skipstone::io
