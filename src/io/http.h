// Reading ranges of what a URL names, through the system's libcurl, which is loaded at first use.
#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"

namespace skipstone::io {

// Whether `path` starts with http:// or https://.
bool IsHttp(std::string_view path);

// Keeps connections open between requests. Thread-safe.
// REQUIRES: it is used only in the process that made it.
class HttpClient : public std::enable_shared_from_this<HttpClient> {
 public:
  // An error if libcurl is not installed. Connects to nothing.
  static Result<std::shared_ptr<HttpClient>> Make();
  virtual ~HttpClient() = default;

  // Unset if the server has no such file. Its time stands for its version, and is no real one if
  // the server gives an ETag.
  virtual Result<std::optional<FileIdentity>> Find(const std::string& url) = 0;
  // Makes no request. The file serves only ReadAt(), and only while the URL has this `size`.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> Open(std::string url, int64_t size) = 0;
};

}  // namespace skipstone::io
