// Finding the delete files that apply to a data file.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/memo.h"
#include "prune/evidence.h"
#include "sources/iceberg/manifests.h"
#include "table/data_file.h"

namespace skipstone::iceberg {

// A data file, by its manifest among Manifests::of_data(), and its entry in that.
struct EntryAddress {
  int64_t manifest = 0;
  size_t entry = 0;
};

// Thread-safe, also across fork(). REQUIRES: the manifests outlive it.
class Deletes {
 public:
  explicit Deletes(const Manifests& manifests) : manifests_(manifests) {}

  // The manifests of deletes that may concern the files of one manifest of data.
  std::shared_ptr<const std::vector<int64_t>> ManifestsFor(int64_t manifest) const;
  // Adds the masks of `file`, and corrects its live rows. Reads only manifests.
  Status Apply(EntryAddress address, table::DataFile& file, Operation& operation) const;

 private:
  struct Found;
  struct Keys;

  Result<std::vector<Found>> Find(EntryAddress address, Operation& operation) const;
  Status AddEqualityMasks(EntryAddress address, std::span<const Found> deletes,
                          table::DataFile& file, Operation& operation) const;
  Result<std::shared_ptr<const table::TableSchema>> KeySchema(
      const std::vector<int32_t>& ids) const;
  Result<std::shared_ptr<const Keys>> KeysOf(const Found& deletes, Operation& operation) const;

  const Manifests& manifests_;
  Memos<std::vector<int64_t>> by_manifest_;
  Memos<table::TableSchema, std::vector<int32_t>> key_schemas_;
  Memos<Keys, std::pair<int64_t, size_t>> keys_;  // By manifest and entry.
};

}  // namespace skipstone::iceberg
