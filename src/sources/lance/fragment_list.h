// The fragments of one version of a Lance dataset, as the files of a table.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/memo.h"
#include "sources/lance/manifest.h"
#include "sources/lance/row_id_sequence.h"
#include "sources/lance/versions.h"
#include "table/data_file.h"
#include "table/table_schema.h"

namespace skipstone::lance {

// Thread-safe, also across fork(). An `index` is into Manifest::fragments.
class FragmentList {
 public:
  // Lance gives each data file a new, random name. One that is named by hand may have the name and
  // size of another, so it is examined. Gives a hash for each fragment, or none if all are random.
  static Result<std::vector<int64_t>> StampFiles(const DatasetFolder& folder,
                                                 const Manifest& manifest, Operation& operation);

  FragmentList(DatasetFolder folder, std::shared_ptr<const Manifest> manifest,
               std::vector<int64_t> stamps);

  const DatasetFolder& folder() const { return folder_; }
  const Manifest& manifest() const { return *manifest_; }
  const std::shared_ptr<const table::TableSchema>& schema() const { return schema_; }
  const std::vector<int64_t>& stamps() const { return stamps_; }
  int64_t size() const { return std::ssize(manifest_->fragments); }

  // It has the path of the fragment's first file, and changes with any of its files.
  io::FileIdentity identity(int64_t index) const;
  Result<table::DataFile> File(int64_t index, Operation& operation) const;
  // Cached in the context. REQUIRES: row ids are stable.
  Result<std::shared_ptr<const RowIdSequence>> RowIdsOf(int64_t index, Operation& operation) const;
  // `status`, about a fragment's entry in the manifest, with where that is.
  Status InFragment(int64_t index, const Status& status) const;
  // Of any file of the dataset. A `size` of -1 is unknown.
  io::FileIdentity IdentityOf(std::string_view folder, const FilePlace& place, int64_t size) const;

 private:
  // All but its stable row ids.
  Result<std::shared_ptr<const table::DataFile>> MakeFile(int64_t index,
                                                          Operation& operation) const;

  DatasetFolder folder_;
  std::shared_ptr<const Manifest> manifest_;
  std::vector<int64_t> stamps_;
  std::shared_ptr<const table::TableSchema> schema_;
  std::vector<Memo<table::DataFile>> files_;
  uint64_t id_;  // Tells its entries in a cache from those of every other list.
};

}  // namespace skipstone::lance
