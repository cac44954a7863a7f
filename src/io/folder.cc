#include "io/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <random>
#include <system_error>

#include "io/listing.h"
#include "io/storage.h"
#include "runtime/operation.h"

namespace skipstone::io {
namespace {

constexpr std::string_view kTemporary = ".tmp";

Status WriteAndRename(int descriptor, const std::function<Status(const AppendBytes&)>& fill,
                      const std::string& temporary, const std::string& path, Operation& operation) {
  // The lock ends with this process, which is how IsAbandoned() knows. Where the file system has no
  // locks, no file counts as abandoned.
  flock(descriptor, LOCK_EX);
  ARROW_RETURN_NOT_OK(CatchExceptions([&] {
    return fill([&](std::string_view bytes) {
      operation.Count(runtime::Counter::kBytesWritten, std::ssize(bytes));
      while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return SystemError(path, "write it");
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
      }
      return Status::OK();
    });
  }));
  if (fdatasync(descriptor) != 0 || rename(temporary.c_str(), path.c_str()) != 0) {
    return SystemError(path, "write it");
  }
  return Status::OK();
}

}  // namespace

std::string AbsoluteFolder(const std::string& base, const std::string& folder) {
  const std::string path = IsAbsolute(folder) ? folder : base + folder;
  return path.ends_with('/') ? path : path + '/';
}

Result<std::vector<FileIdentity>> ListFolder(const std::string& folder, Operation& operation) {
  std::vector<FileIdentity> files;
  if (IsRemote(folder)) {
    ARROW_ASSIGN_OR_RAISE(Listing listing, StorageFor(operation).ListOnce(folder, /*deep=*/false));
    files = std::move(listing.objects);
  } else {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
         entry.increment(error)) {
      files.push_back({.path = entry->path()});
    }
    if (error && error != std::errc::no_such_file_or_directory) {
      return Corrupt(folder, ": cannot list it: ", error.message());
    }
  }
  std::ranges::sort(files, {}, &FileIdentity::path);
  return files;
}

Result<std::vector<std::string>> ListBelow(const std::string& folder, Operation& operation) {
  std::vector<std::string> paths;
  if (IsRemote(folder)) {
    ARROW_ASSIGN_OR_RAISE(Listing listing, StorageFor(operation).List(folder, /*deep=*/true));
    for (FileIdentity& object : listing.objects) paths.push_back(std::move(object.path));
    return paths;
  }
  if (!std::filesystem::exists(folder)) return paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    paths.push_back(entry.path());
  }
  return paths;
}

Result<std::optional<FileIdentity>> FindFile(const std::string& path, Operation& operation) {
  if (IsRemote(path)) return StorageFor(operation).Find(path);
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) {
    return FileIdentity{path, status.st_size, status.st_ino, ChangeTime(status)};
  }
  if (errno == ENOENT) return std::nullopt;
  return SystemError(path, "examine it");
}

Status PublishFile(const std::string& path, std::string_view bytes, Operation& operation) {
  if (IsRemote(path)) {
    operation.Count(runtime::Counter::kBytesWritten, std::ssize(bytes));
    return StorageFor(operation).Put(path, bytes);
  }
  return PublishFile(path, [bytes](const AppendBytes& append) { return append(bytes); }, operation);
}

Status PublishFile(const std::string& path, const std::function<Status(const AppendBytes&)>& write,
                   Operation& operation) {
  if (IsRemote(path)) {
    std::string all;
    ARROW_RETURN_NOT_OK(write([&](std::string_view bytes) {
      all.append(bytes);
      return Status::OK();
    }));
    return PublishFile(path, all, operation);
  }
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return Corrupt(folder.string(), ": cannot create it: ", error.message());

  const std::string temporary = Concat(path, '.', std::random_device()(), kTemporary);
  const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return SystemError(folder.string(), "write there");
  Status status = WriteAndRename(descriptor, write, temporary, path, operation);
  if (!status.ok()) unlink(temporary.c_str());
  close(descriptor);
  return status;
}

bool IsAbandoned(const std::string& path) {
  if (!path.ends_with(kTemporary) || IsRemote(path)) return false;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  // A writer locks the file before its first byte, and renames it before it lets go. It takes no
  // hour to get from making the file to locking it.
  constexpr time_t kHour = 3600;
  struct stat status{};
  const bool abandoned = fstat(descriptor, &status) == 0 &&
                         (status.st_size > 0 || status.st_mtime + kHour < time(nullptr)) &&
                         flock(descriptor, LOCK_SH | LOCK_NB) == 0 &&
                         access(path.c_str(), F_OK) == 0;
  close(descriptor);
  return abandoned;
}

bool MayExist(const std::string& path, Operation& operation) {
  if (IsRemote(path)) {
    const auto found = StorageFor(operation).Find(path);
    return !found.ok() || found->has_value();
  }
  return access(path.c_str(), F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

Status RemoveFile(const std::string& path, Operation& operation) {
  if (IsRemote(path)) return StorageFor(operation).Remove(path);
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return Status::OK();
  return SystemError(path, "remove it");
}

}  // namespace skipstone::io
