// Writing files so that they survive a crash. Errors name the path.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace skipstone::io {

// No descriptor outlives a call, so any number of files can be unfinished at once.
enum class Opening : uint8_t { kCreate, kExisting };
Status AppendToFile(const std::string& path, Opening opening,
                    std::span<const std::string_view> parts);

// Returns once the file's bytes, or the folder's names, are on the disk.
Status SyncToDisk(const std::string& path);

// Makes `folder` and any missing folder above it. Adds to `changed` those that gained a name.
Status MakeFolders(std::string_view folder, std::set<std::string>& changed);

// The folder of `path`, without a slash at its end unless it is the root.
// REQUIRES: `path` is absolute.
std::string ParentFolder(std::string_view path);

}  // namespace skipstone::io
