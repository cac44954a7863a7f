// The manifests of a snapshot, and what is known of each without reading it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "io/wire.h"

namespace skipstone::iceberg {

// About one partition field, over all the files of a manifest.
struct PartitionSummary {
  bool may_be_null = true;
  bool may_be_nan = true;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

// -1 stands for a number that the list lacks.
struct ListedManifest {
  void Write(io::WireWriter& out) const;
  static ListedManifest Read(io::WireReader& in);

  std::string path;  // As it was written.
  int64_t bytes = -1;
  int64_t spec_id = -1;
  bool has_deletes = false;
  int64_t sequence = 0;
  int64_t least_sequence = 0;  // Of its live files.
  int64_t files = -1;          // Live ones.
  int64_t rows = -1;
  int64_t first_row_id = -1;
  std::vector<PartitionSummary> partitions;
  // These two serve to check the list when it is read, and do not travel.
  int64_t snapshot_id = -1;    // Of the one that wrote the manifest.
  int64_t removed_files = -1;  // By that snapshot.
};

// Refuses a block of more than `most_bytes`. Errors do not name the file.
Result<std::vector<ListedManifest>> DecodeManifestList(std::string_view bytes, int64_t most_bytes);

}  // namespace skipstone::iceberg
