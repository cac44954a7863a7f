// A lock that survives fork().
#pragma once

#include <mutex>

namespace skipstone {

// Guards the object at an address, through one of a few process-wide mutexes. fork() waits for all
// of them, so a child never inherits a held lock or a half-changed object.
// REQUIRES: the holder takes no other ShortLock, does no I/O and does not wait.
class ShortLock {
 public:
  explicit ShortLock(const void* object);

 private:
  std::lock_guard<std::mutex> guard_;
};

}  // namespace skipstone
