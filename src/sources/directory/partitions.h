// The columns that `key=value` directories give to the files below them.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/listing.h"

namespace skipstone::directory {

struct PathKey {
  // Where a file's path has the key: within the folder that its source names, or in the path to it.
  enum class Place : uint8_t { kNowhere, kBelowSource, kAboveSource };

  std::string name;
  // One per file. A value is decoded, and unset if it is null or the path lacks the key.
  std::vector<Place> places;
  std::vector<std::optional<std::string>> values;
};

// In the order in which they first appear. Of a key that a path repeats, the innermost counts.
std::vector<PathKey> FindPartitionKeys(const io::ListedSources& listed);

// One value per file. Fails if a value is not of `type`.
Result<std::shared_ptr<arrow::Array>> ParsePartitionValues(
    const PathKey& key, const std::shared_ptr<arrow::DataType>& type);

// int64 or date32 if all the values are, written as they would be printed: `007` is not a number.
// Otherwise string, or binary if one is not UTF-8.
std::shared_ptr<arrow::DataType> InferPartitionType(const PathKey& key);

}  // namespace skipstone::directory
