// Where an Iceberg table's metadata file is, and where the files are that it names.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"
#include "sources/iceberg/metadata.h"

namespace skipstone::iceberg {

bool IsMetadataFile(std::string_view path);

// The current metadata file of the table in `root`, by its version hint. Unset if there is no
// metadata there at all.
Result<std::optional<io::FileIdentity>> FindMetadataFile(const std::string& root,
                                                         Operation& operation);

// Its JSON, decompressed. `file` is as it was listed, or has the size -1.
Result<std::string> ReadMetadataFile(const io::FileIdentity& file, Operation& operation);

// The table's folder: the one around the folder `metadata`, if the file is in such a one, since the
// table may have moved. Otherwise it is where the metadata says, from `base` if that is relative.
std::string RootOfTable(const std::string& metadata_path, const Metadata& metadata,
                        const std::string& base);

// Takes paths from where the writer saw them to where the table is.
class PathResolver {
 public:
  PathResolver(const Metadata& metadata, std::string root);

  std::string Resolve(std::string_view written) const;

 private:
  std::string location_;
  std::string root_;
};

}  // namespace skipstone::iceberg
