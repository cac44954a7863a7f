// Descriptors of files on which other code in this process may hold POSIX locks.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace skipstone::sql {

// Closing any descriptor of a file drops all of the process's POSIX locks on it, such as those of
// the SQLite inside DuckDB. So a descriptor that is given up stays open for the next user, and is
// closed only while nobody has a lock on its file. A forked child inherits none.
// REQUIRES: a ForkBarrier lives whenever one is made or destroyed.
class KeptDescriptor {
 public:
  // For writing too, if that is allowed. With a `mode` it makes the file unless it is there. Unset
  // after a failure, which is in errno.
  static std::optional<KeptDescriptor> Open(const std::string& path, mode_t mode = 0);

  KeptDescriptor(KeptDescriptor&& other) noexcept;
  KeptDescriptor& operator=(KeptDescriptor&& other) noexcept;
  // Gives up its locks.
  ~KeptDescriptor();

  int number() const { return number_; }
  bool writable() const { return writable_; }
  // Whether `path` names another file by now, or none.
  bool HasLeft(const std::string& path) const;

  // These locks belong to the descriptor. They conflict with those of every other descriptor, and
  // with the POSIX locks of every process, this one included. `type` is F_RDLCK, F_WRLCK or
  // F_UNLCK. Does not wait. After a failure the reason is in errno.
  bool Lock(int type, off_t start, off_t length) const;
  // The type of a lock that another has on these bytes, or F_UNLCK. -1 after a failure.
  int OthersLock(off_t start, off_t length) const;
  // Whether this process has a POSIX lock on the file. May miss one while others have locks too.
  bool IsLockedInThisProcess() const;

 private:
  KeptDescriptor(int number, bool writable) : number_(number), writable_(writable) {}

  int number_;
  bool writable_;
};

}  // namespace skipstone::sql
