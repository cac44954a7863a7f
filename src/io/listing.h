// Finding the data files that a path or a glob names.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "io/file.h"
#include "runtime/operation.h"

namespace skipstone::io {

// The working directory, ending in a slash.
Result<std::string> WorkingDirectory();

// Which source each file of a listing came from.
struct SourceRoots {
  // The folder that a source names, or that its file or its pattern is in.
  struct Root {
    std::string spelled;   // What its files' paths start with: empty, or ending in a slash.
    std::string resolved;  // The same for every spelling. Absolute, and ending in a slash.
  };

  const Root& RootOf(size_t file) const { return roots[root_of[file]]; }
  // The file's `path` with its root resolved.
  std::string Resolve(size_t file, const std::string& path) const {
    return RootOf(file).resolved + path.substr(RootOf(file).spelled.size());
  }

  std::vector<Root> roots;
  std::vector<size_t> root_of;
};

struct ListedSources {
  std::vector<FileIdentity> files;
  SourceRoots origins;
  // For each root in an object store that was listed, as it is resolved: the folders in it, hidden
  // ones too. Each name ends in a slash.
  std::map<std::string, std::set<std::string, std::less<>>> folders_in;
};

// Whether a file that is the only source is checked for being part of another format's table.
enum class LoneFile : uint8_t { kTrust, kCheck };

// The files that `sources` name, sorted by resolved path, and each once however many spellings or
// symbolic links lead to it. A source is a file, a directory, which is searched at every depth, or
// a glob, in which `**` crosses directories. It may be a URI, and goes through ExpandPath().
// Relative sources start from `base`, and their files keep relative paths. A source that names no
// file is an error, and so are the files of another table format.
//
// Only a file that is named outright is taken whatever it is called. Otherwise markers and hidden
// names are passed over, and so, with a warning, are files whose extension says they are not data.
Result<ListedSources> ListSources(const std::vector<std::string>& sources, const std::string& base,
                                  LoneFile lone_file, Operation& operation);

// Sets the size, inode and change time of `file` to what they are now.
Status Identify(FileIdentity& file, Operation& operation);
// For a file that a catalog vouches for: sets only its size, and only if that is -1, for unknown.
Status FindSize(FileIdentity& file, Operation& operation);

// Change times are coarse. Waits until the file's tick is over, so that any later change gives it
// another time.
void AwaitNextTick(const FileIdentity& file);

// The error in errno, as "<path>: cannot <action>: <reason>".
Status SystemError(std::string_view path, std::string_view action);
Status NoSuchPath(std::string_view path);

int64_t ChangeTime(const struct stat& status);

}  // namespace skipstone::io
