// Tells whether anyone is writing into a folder.
#pragma once

#include <string>

#include "base/error.h"
#include "runtime/operation.h"

namespace skipstone::io {

// On a disk, an advisory lock that ends with this object or its process. On a file system without
// such locks it excludes nobody. In an object store, an empty object that ends with this one, or
// else counts for a day.
class FolderLock {
 public:
  FolderLock() = default;
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  // Any number of writers may hold it. May be called once.
  // REQUIRES: `folder` ends in a slash, and `operation` outlives this.
  Status Share(const std::string& folder, Operation& operation);

  // Whether there was a moment during the call at which nobody held it. In an object store,
  // the folders below count too.
  static Result<bool> IsFree(const std::string& folder, Operation& operation);

 private:
  Result<bool> Lock(const std::string& folder, int how);

  int descriptor_ = -1;
  std::string marker_;
  Operation* operation_ = nullptr;
};

}  // namespace skipstone::io
