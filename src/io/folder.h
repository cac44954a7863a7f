// A folder of small files of our own, each of which appears whole or not at all. Any path may be a
// URI.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "io/file.h"

namespace skipstone::io {

// `folder` as an absolute path that ends in a slash. A relative one starts from `base`, which is
// such a path.
std::string AbsoluteFolder(const std::string& base, const std::string& folder);

// What is in `folder`, sorted by path. Nothing if it does not exist. On a disk only the paths are
// filled in, and Identify() gives the rest.
Result<std::vector<FileIdentity>> ListFolder(const std::string& folder, Operation& operation);

// The paths of the files anywhere below `folder`. Follows no link.
Result<std::vector<std::string>> ListBelow(const std::string& folder, Operation& operation);

// What is at `path`, without following a link. Unset if nothing is.
Result<std::optional<FileIdentity>> FindFile(const std::string& path, Operation& operation);

// On a disk, writes `bytes` under a temporary name and renames that. Makes missing folders.
Status PublishFile(const std::string& path, std::string_view bytes, Operation& operation);
// The same for what `write` appends. It replaces a file of that name.
using AppendBytes = std::function<Status(std::string_view)>;
Status PublishFile(const std::string& path, const std::function<Status(const AppendBytes&)>& write,
                   Operation& operation);

// Whether `path` is a temporary file of PublishFile() whose writer has died.
bool IsAbandoned(const std::string& path);

// False if `path` is certain not to exist.
bool MayExist(const std::string& path, Operation& operation);

// A file that is gone already is no error.
Status RemoveFile(const std::string& path, Operation& operation);

}  // namespace skipstone::io
