// Files on their way to an object store. Each is written to the local disk first, so that any
// number can be unfinished at once without being held in memory.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.h"
#include "runtime/operation.h"

namespace skipstone::io {

// Thread-safe. Removes its local files when it ends.
class Staging {
 public:
  Staging() = default;
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  // Chooses a local path for `uri`, in the folder for temporary files.
  Status Add(const std::string& uri);
  // REQUIRES: `uri` has been added.
  std::string LocalPath(const std::string& uri) const;
  // Says that the local file is complete. Uploads the complete files once they take much room.
  Status Finish(const std::string& uri, int64_t bytes, Operation& operation);
  // Uploads the complete files.
  Status Flush(Operation& operation);

 private:
  mutable std::mutex mutex_;
  std::string folder_;
  std::map<std::string, std::string> local_paths_;
  std::vector<std::string> complete_;
  int64_t complete_bytes_ = 0;
};

}  // namespace skipstone::io
