#include "io/gcs_range.h"

#include <arrow/util/uri.h>

#include <cstdlib>

#include "base/error.h"

namespace skipstone::io {

std::string PublicGcsObjects(std::string_view root, const StorageOptions& options) {
  if (!root.starts_with("gs://anonymous@") && !root.starts_with("gcs://anonymous@")) return {};
  std::string scheme = "https";
  std::string host = "storage.googleapis.com";
  for (const auto& [key, value] : options) {
    if (key == "scheme" && value == "http") scheme = value;
    if (key == "endpoint_override" && !value.empty()) host = value;
  }
  std::string endpoint = Concat(scheme, "://", host);
  // Google's client, which lists the bucket, puts this above its options.
  const char* const emulator = secure_getenv("CLOUD_STORAGE_EMULATOR_ENDPOINT");
  if (emulator != nullptr) endpoint = emulator;
  const std::string bucket = arrow::util::UriEscape(root.substr(root.find('@') + 1));
  return Concat(endpoint, "/storage/v1/b/", bucket, "/o/");
}

}  // namespace skipstone::io
