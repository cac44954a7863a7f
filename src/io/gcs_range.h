// Reading byte ranges of public objects in Google Cloud Storage. Arrow's client starts a download
// of the whole object before its first ranged read, so these go through the system's libcurl.
#pragma once

#include <string>
#include <string_view>

#include "skipstone/context.h"

namespace skipstone::io {

// The URL that the names of the bucket's objects follow. Empty unless `root` is
// gs://anonymous@BUCKET.
std::string PublicGcsObjects(std::string_view root, const StorageOptions& options);

}  // namespace skipstone::io
