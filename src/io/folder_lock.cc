#include "io/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <random>
#include <tuple>

#include "base/path_parts.h"
#include "io/listing.h"
#include "io/storage.h"
#include "runtime/operation.h"

namespace skipstone::io {
namespace {

constexpr std::string_view kMarker = "_skipstone-write-";
constexpr std::chrono::hours kMarkerLife(24);

}  // namespace

FolderLock::~FolderLock() {
  if (!marker_.empty()) std::ignore = StorageFor(*operation_).Remove(marker_);
  if (descriptor_ < 0) return;
  flock(descriptor_, LOCK_UN);  // A forked child's copy of the descriptor would keep the lock.
  close(descriptor_);
}

Status FolderLock::Share(const std::string& folder, Operation& operation) {
  if (!IsRemote(folder)) return Lock(folder, LOCK_SH).status();
  std::random_device random;
  std::string marker = Concat(folder, kMarker, std::uniform_int_distribution<uint64_t>()(random));
  ARROW_RETURN_NOT_OK(StorageFor(operation).Put(marker, ""));
  operation_ = &operation;
  marker_ = std::move(marker);
  return Status::OK();
}

Result<bool> FolderLock::IsFree(const std::string& folder, Operation& operation) {
  if (!IsRemote(folder)) return FolderLock().Lock(folder, LOCK_EX | LOCK_NB);
  ARROW_ASSIGN_OR_RAISE(const Listing listing, StorageFor(operation).List(folder, /*deep=*/true));
  const auto oldest = std::chrono::system_clock::now().time_since_epoch() - kMarkerLife;
  return std::ranges::none_of(listing.objects, [&](const FileIdentity& object) {
    return NameIn(object.path).starts_with(kMarker) &&
           std::chrono::nanoseconds(object.change_time_ns) > oldest;
  });
}

Result<bool> FolderLock::Lock(const std::string& folder, int how) {
  descriptor_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) return SystemError(folder, "open this folder");
  while (flock(descriptor_, how) != 0) {
    if (errno != EINTR) return errno != EWOULDBLOCK;
  }
  return true;
}

}  // namespace skipstone::io
