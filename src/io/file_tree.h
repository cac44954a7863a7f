// Folders and the files in them, on a disk or in an object store, as a listing walks them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "io/file.h"

namespace skipstone::io {

class Storage;

// With a slash between them, unless `folder` is empty or ends in one.
std::string JoinPath(const std::string& folder, const std::string& name);

class FileTree {
 public:
  struct Node {
    bool is_folder = false;
    std::pair<uint64_t, uint64_t> id;  // Equal for two names of one folder, and for no others.
  };
  struct Entry {
    std::string name;
    bool is_folder = false;
    bool is_link = false;  // True if it may be a symbolic link.
  };

  // Relative paths start from `base`.
  static std::unique_ptr<FileTree> OnDisk(std::string base);
  static std::unique_ptr<FileTree> InStore(const Storage& storage);

  virtual ~FileTree() = default;

  // Unset if nothing is there.
  virtual Result<std::optional<Node>> Find(const std::string& path) = 0;
  // With `deep`, the caller is going on to the folders below.
  virtual Result<std::vector<Entry>> Entries(const std::string& folder, bool deep) = 0;
  // For a file that has been found or listed. Only one in a store comes with its size and time.
  virtual FileIdentity File(std::string path) const = 0;
};

}  // namespace skipstone::io
