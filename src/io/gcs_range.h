// Reading byte ranges of public objects in Google Cloud Storage. Arrow's client starts a download
// of the whole object before its first ranged read, so these go through the system's libcurl.
#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "skipstone/context.h"

namespace skipstone::io {

// Thread-safe. REQUIRES: it is used only in the process that made it.
class PublicGcsBucket : public std::enable_shared_from_this<PublicGcsBucket> {
 public:
  // Null unless `root` is gs://anonymous@BUCKET and libcurl is installed. Connects to nothing.
  static std::shared_ptr<PublicGcsBucket> For(std::string_view root, const StorageOptions& options);
  virtual ~PublicGcsBucket() = default;

  // Makes no request. The file serves only ReadAt(), and only while the object has this `size`.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> Open(std::string_view key, int64_t size) = 0;
};

}  // namespace skipstone::io
