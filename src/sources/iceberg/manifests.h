// The manifests of one snapshot, each of which is read when it is first needed.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/memo.h"
#include "sources/iceberg/locations.h"
#include "sources/iceberg/manifest.h"

namespace skipstone::iceberg {

// Errors name the file at fault. Thread-safe, also across fork().
class Manifests {
 public:
  using Ptr = std::shared_ptr<const Manifest>;

  // Reads the manifest list, and the manifests whose files it does not count. What `earlier`, which
  // may be null, has read is not read again.
  static Result<std::unique_ptr<Manifests>> Read(Metadata metadata, const std::string& root,
                                                 const Manifests* earlier, Operation& operation);
  // REQUIRES: `listed` is what all() gave.
  Manifests(Metadata metadata, const std::string& root, std::vector<ListedManifest> listed);

  const Metadata& metadata() const { return metadata_; }
  // Of the manifest list. REQUIRES: there is a snapshot.
  std::string ListPath() const { return paths_.Resolve(metadata_.snapshot->manifest_list); }
  // Those of data files come first. The table has the spec of each.
  std::span<const ListedManifest> all() const { return listed_; }
  std::span<const ListedManifest> of_data() const { return all().first(data_manifests_); }
  const PartitionSpec& SpecOf(int64_t index) const {
    return metadata_.specs.at(listed_[index].spec_id);
  }

  // Null until it has been loaded.
  Ptr Loaded(int64_t index) const { return loaded_[index].Get(); }
  Result<Ptr> Load(int64_t index, Operation& operation) const;
  // The same for many at once.
  Status LoadEach(std::vector<int64_t> indices, Operation& operation) const;
  // Those of a manifest of data files, if the cache has them.
  std::shared_ptr<const logged::StoredStatistics> CachedStatistics(int64_t index,
                                                                   Operation& operation) const;
  // Otherwise the manifest is read for them.
  Result<std::pair<Ptr, std::shared_ptr<const logged::StoredStatistics>>> LoadWithStatistics(
      int64_t index, Operation& operation) const;

  io::FileIdentity IdentityOf(const Manifest& manifest, size_t entry) const;
  // The same, for reading the file. Tools that edit a table's files leave their recorded sizes
  // behind, and other readers do not mind. So on a disk, where it costs no request, the size is the
  // file's own.
  io::FileIdentity ReadableIdentity(const Manifest& manifest, size_t entry,
                                    Operation& operation) const;

 private:
  std::string KeyOf(const ListedManifest& listed) const;
  Result<std::pair<Ptr, std::shared_ptr<const logged::StoredStatistics>>> ReadManifest(
      int64_t index, Operation& operation) const;

  Metadata metadata_;
  PathResolver paths_;
  std::vector<ListedManifest> listed_;
  size_t data_manifests_;
  std::vector<Memo<Manifest>> loaded_;
};

}  // namespace skipstone::iceberg
