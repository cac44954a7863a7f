#include "io/store_plugins.h"

#include <arrow/config.h>
#include <dlfcn.h>

#include <string>
#include <tuple>

namespace skipstone::io {

void LoadStorePlugin(std::string_view scheme) {
  const bool is_google = scheme == "gs" || scheme == "gcs";
  if (!is_google && scheme != "abfs" && scheme != "abfss") return;
  Dl_info library{};
  if (dladdr(&arrow::GetBuildInfo(), &library) == 0) return;
  // Such as libarrow_gcs.so.2700 beside libarrow.so.2700.
  std::string path = library.dli_fname;
  const size_t suffix = path.rfind(".so");
  if (suffix == std::string::npos) return;
  path.insert(suffix, is_google ? "_gcs" : "_azure");
  std::ignore = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace skipstone::io
