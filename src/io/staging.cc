#include "io/staging.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "io/folder.h"
#include "io/listing.h"
#include "io/storage.h"
#include "runtime/operation.h"

namespace skipstone::io {

Staging::~Staging() {
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

Status Staging::Add(const std::string& uri) {
  const std::scoped_lock lock(mutex_);
  if (folder_.empty()) {
    std::error_code error;
    std::string folder = std::filesystem::temp_directory_path(error) / "skipstone-XXXXXX";
    if (error) return Corrupt("cannot use the folder for temporary files: ", error.message());
    if (mkdtemp(folder.data()) == nullptr) return SystemError(folder, "make this folder");
    folder_ = std::move(folder);
  }
  // The name is kept, since the caches tell files apart by their paths.
  local_paths_[uri] = folder_ + uri.substr(uri.rfind('/'));
  return Status::OK();
}

std::string Staging::LocalPath(const std::string& uri) const {
  const std::scoped_lock lock(mutex_);
  return local_paths_.at(uri);
}

Status Staging::Finish(const std::string& uri, int64_t bytes, Operation& operation) {
  constexpr int64_t kMostWaiting = int64_t{1} << 30;
  std::unique_lock lock(mutex_);
  complete_.push_back(uri);
  complete_bytes_ += bytes;
  if (complete_bytes_ < kMostWaiting) return Status::OK();
  lock.unlock();
  return Flush(operation);
}

Status Staging::Flush(Operation& operation) {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> uris = std::exchange(complete_, {});
  complete_bytes_ = 0;
  lock.unlock();
  return operation.ParallelFor(runtime::Pool::kIo, std::ssize(uris), std::ssize(uris),
                               [&](int64_t i) {
                                 const std::string local = LocalPath(uris[i]);
                                 ARROW_RETURN_NOT_OK(StorageFor(operation).Upload(uris[i], local));
                                 return RemoveFile(local, operation);
                               });
}

}  // namespace skipstone::io
