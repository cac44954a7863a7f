// Finding the data files that a path or a glob names.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/error.h"
#include "io/file.h"

namespace skipstone {

class Operation;

// The working directory, ending in a slash.
Result<std::string> WorkingDirectory();

// The files that `sources` name, each once, sorted by path. A source is a file, a directory, which
// is searched at every depth, or a glob, in which `**` crosses directories. It may be a URI.
// Relative sources start from `base`, and their files keep relative paths. A source that names no
// file is an error.
//
// Only a file that is named outright is taken whatever it is called. Otherwise markers and hidden
// names are passed over, and so, with a warning, are files whose extension says they are not data.
Result<std::vector<FileIdentity>> ListFiles(const std::vector<std::string>& sources,
                                            const std::string& base, Operation& operation);

// Sets the size, inode and change time of `file` to what they are now.
Status Identify(FileIdentity& file, Operation& operation);

// Change times are coarse. Waits until the file's tick is over, so that any later change gives it
// another time.
void AwaitNextTick(const FileIdentity& file);

// The error in errno, as "<path>: cannot <action>: <reason>".
Status SystemError(std::string_view path, std::string_view action);

int64_t ChangeTime(const struct stat& status);

}  // namespace skipstone
