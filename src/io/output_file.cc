#include "io/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "io/listing.h"

namespace skipstone::io {
namespace {

Status WriteAll(int descriptor, const std::string& path, std::span<const std::string_view> parts) {
  constexpr size_t kLargeWrite = 1 << 20;
  size_t total = 0;
  for (std::string_view part : parts) {
    total += part.size();
    while (!part.empty()) {
      const ssize_t written = write(descriptor, part.data(), part.size());
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) return SystemError(path, "write it");
      part.remove_prefix(written);
    }
  }
  // Only a hint: the disk works while the next rows are encoded, and the last fsync is short.
  if (total >= kLargeWrite) sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  return Status::OK();
}

}  // namespace

Status AppendToFile(const std::string& path, Opening opening,
                    std::span<const std::string_view> parts) {
  const int create = opening == Opening::kCreate ? O_CREAT | O_EXCL : 0;
  const int descriptor = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | create, 0666);
  if (descriptor < 0) return SystemError(path, "open it for writing");
  Status status = WriteAll(descriptor, path, parts);
  // A network file system reports a failed write only here.
  if (close(descriptor) != 0 && status.ok()) return SystemError(path, "write it");
  return status;
}

Status SyncToDisk(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError(path, "open it");
  // EINVAL: the file system has nothing to flush for this kind of file.
  const bool synced = fsync(descriptor) == 0 || errno == EINVAL;
  Status status = synced ? Status::OK() : SystemError(path, "flush it to the disk");
  close(descriptor);
  return status;
}

std::string ParentFolder(std::string_view path) {
  path = path.substr(0, path.find_last_not_of('/') + 1);
  const size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : std::string(path.substr(0, slash));
}

Status MakeFolders(std::string_view folder, std::set<std::string>& changed) {
  const std::string path(folder);
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return Status::OK();
  if (errno != ENOENT) return SystemError(path, "make this folder");
  std::string parent = ParentFolder(path);
  ARROW_RETURN_NOT_OK(MakeFolders(parent, changed));
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) {
    return SystemError(path, "make this folder");
  }
  changed.insert(std::move(parent));
  return Status::OK();
}

}  // namespace skipstone::io
