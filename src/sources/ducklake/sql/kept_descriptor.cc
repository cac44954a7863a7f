#include "sources/ducklake/sql/kept_descriptor.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <utility>
#include <vector>

namespace skipstone::sql {
namespace {

// Beyond these, only descriptors of files that somebody has locked stay open.
constexpr int64_t kMostIdleDescriptors = 16;
constexpr off_t kToTheEnd = 0;

struct flock LockRequest(int type, off_t start, off_t length) {
  struct flock lock{};
  lock.l_type = static_cast<int16_t>(type);
  lock.l_whence = SEEK_SET;
  lock.l_start = start;
  lock.l_len = length;
  return lock;
}

bool SetDescriptorLock(int number, int type, off_t start, off_t length) {
  struct flock lock = LockRequest(type, start, length);
  return fcntl(number, F_OFD_SETLK, &lock) == 0;
}

int ConflictingLock(int number, off_t start, off_t length) {
  struct flock lock = LockRequest(F_WRLCK, start, length);
  return fcntl(number, F_OFD_GETLK, &lock) == 0 ? lock.l_type : -1;
}

// In a program that has closed stderr, its messages would otherwise be written into the next file.
void OccupyStandardDescriptors() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

class DescriptorStore {
 public:
  // Never destroyed, since threads may outlive the statics.
  static DescriptorStore& Get() {
    static DescriptorStore* const store = [] {
      pthread_atfork(nullptr, nullptr, [] { Get().CloseAll(); });
      return new DescriptorStore();
    }();
    return *store;
  }

  // -1 after a failure.
  int Take(const std::string& path, bool writable, mode_t mode) {
    const std::scoped_lock lock(mutex_);
    struct stat status{};
    if (stat(path.c_str(), &status) == 0) {
      for (Entry& entry : entries_) {
        if (entry.in_use || entry.writable != writable || !entry.Is(status) || !entry.Lives())
          continue;
        entry.in_use = true;
        return entry.number;
      }
    }
    OccupyStandardDescriptors();
    const int flags = (writable ? O_RDWR : O_RDONLY) | (mode != 0 ? O_CREAT : 0);
    const int number = open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, mode);
    if (number < 0) return number;
    fstat(number, &status);
    std::erase_if(entries_, [&](const Entry& entry) { return entry.number == number; });
    entries_.push_back({number, status.st_dev, status.st_ino, writable});
    return number;
  }

  void GiveBack(int number) {
    const std::scoped_lock lock(mutex_);
    const auto given = std::ranges::find(entries_, number, &Entry::number);
    if (given == entries_.end()) return;
    SetDescriptorLock(number, F_UNLCK, 0, kToTheEnd);
    given->in_use = false;
    std::rotate(given, given + 1, entries_.end());
    int64_t idle = std::ranges::count(entries_, false, &Entry::in_use);
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const bool gone = !entry->in_use && entry->Retire(idle > kMostIdleDescriptors);
      idle -= int64_t{gone};
      entry = gone ? entries_.erase(entry) : entry + 1;
    }
  }

 private:
  struct Entry {
    int number = -1;
    dev_t device = 0;
    ino_t inode = 0;
    bool writable = false;
    bool in_use = true;

    bool Is(const struct stat& status) const {
      return status.st_dev == device && status.st_ino == inode;
    }

    // False once the program has closed it, as one does that becomes a daemon.
    bool Lives() const {
      struct stat status{};
      return fstat(number, &status) == 0 && Is(status);
    }

    // Closes it if it is `surplus` or its file has been deleted, unless that could drop a lock.
    bool Retire(bool surplus) const {
      struct stat status{};
      if (fstat(number, &status) != 0 || !Is(status)) return true;
      if (!surplus && status.st_nlink > 0) return false;
      // The write lock lasts until the close has dropped the POSIX locks, so none can come between.
      // A file that may only be read cannot be locked so, and is only looked at.
      const bool free = writable ? SetDescriptorLock(number, F_WRLCK, 0, kToTheEnd)
                                 : ConflictingLock(number, 0, kToTheEnd) == F_UNLCK;
      if (free) close(number);
      return free;
    }
  };

  // For a new child, which has no POSIX locks yet. Its copies would share the parent's locks.
  void CloseAll() {
    for (const Entry& entry : entries_) {
      if (entry.Lives()) close(entry.number);
    }
    entries_.clear();
  }

  std::mutex mutex_;
  std::vector<Entry> entries_;  // Those that have been idle longest come first.
};

bool IsAllowed(const std::string& path, int how) {
  return faccessat(AT_FDCWD, path.c_str(), how, AT_EACCESS) == 0;
}

}  // namespace

std::optional<KeptDescriptor> KeptDescriptor::Open(const std::string& path, mode_t mode) {
  // Asked each time, since a kept descriptor would outlast a change of the file's permissions.
  const bool writable = IsAllowed(path, R_OK | W_OK) || (errno == ENOENT && mode != 0);
  if (!writable && !IsAllowed(path, R_OK)) return std::nullopt;
  const int number = DescriptorStore::Get().Take(path, writable, writable ? mode : 0);
  if (number < 0) return std::nullopt;
  return KeptDescriptor(number, writable);
}

KeptDescriptor::KeptDescriptor(KeptDescriptor&& other) noexcept
    : number_(std::exchange(other.number_, -1)), writable_(other.writable_) {}

KeptDescriptor& KeptDescriptor::operator=(KeptDescriptor&& other) noexcept {
  std::swap(number_, other.number_);
  std::swap(writable_, other.writable_);
  return *this;
}

KeptDescriptor::~KeptDescriptor() {
  if (number_ >= 0) DescriptorStore::Get().GiveBack(number_);
}

bool KeptDescriptor::HasLeft(const std::string& path) const {
  struct stat named{};
  struct stat held{};
  return stat(path.c_str(), &named) != 0 || fstat(number_, &held) != 0 ||
         named.st_dev != held.st_dev || named.st_ino != held.st_ino;
}

bool KeptDescriptor::Lock(int type, off_t start, off_t length) const {
  return SetDescriptorLock(number_, type, start, length);
}

bool KeptDescriptor::IsLockedInThisProcess() const {
  struct flock lock = LockRequest(F_WRLCK, 0, kToTheEnd);
  return fcntl(number_, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
         lock.l_pid == getpid();
}

int KeptDescriptor::OthersLock(off_t start, off_t length) const {
  return ConflictingLock(number_, start, length);
}

}  // namespace skipstone::sql
