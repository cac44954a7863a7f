#include "io/mapped_file.h"

#include <arrow/buffer.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "io/folder.h"
#include "io/listing.h"

namespace skipstone::io {
namespace {

// Arrow's own mapping keeps a descriptor, and a graph may have thousands of files.
class Mapping final : public arrow::Buffer {
 public:
  Mapping(void* start, int64_t size)
      : arrow::Buffer(static_cast<const uint8_t*>(start), size), start_(start) {}
  ~Mapping() override { munmap(start_, size()); }

 private:
  void* start_;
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
  struct stat now{};
  return !IsRemote(identity.path) && stat(identity.path.c_str(), &now) == 0 &&
         now.st_ino == identity.inode && ModifiedAs(identity.path, now) != identity;
}

}  // namespace skipstone::io
