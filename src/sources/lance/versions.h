// Finding a Lance dataset's manifests, by version or by tag.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "io/file.h"
#include "sources/lance/manifest.h"

namespace skipstone::lance {

struct DatasetFolder {
  std::string root;  // As the user spelt it, but ending in a slash.
  std::string base;  // What a relative `root` starts from, and otherwise empty.

  std::string absolute() const { return base + root; }
};

// The manifest of each version. Empty if the folder is no dataset.
using Versions = std::map<int64_t, io::FileIdentity>;

// Lists the folder, since Lance's hints of the newest version may lag.
Result<Versions> ListVersions(const DatasetFolder& folder, Operation& operation);

// Without `version`, the newest. Errors name the dataset or the manifest.
Result<std::shared_ptr<const Manifest>> LoadManifest(const DatasetFolder& folder,
                                                     const Versions& versions,
                                                     std::optional<int64_t> version,
                                                     Operation& operation);

struct Tag {
  DatasetFolder folder;  // The dataset's, or that of one of its branches.
  int64_t version = 0;
};
Result<Tag> ReadTag(const DatasetFolder& folder, const std::string& name, Operation& operation);

// Such as "1 to 4, 7".
std::string ListOfVersions(const Versions& versions);

}  // namespace skipstone::lance
