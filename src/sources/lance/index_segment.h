// The segments of the indexes that Lance keeps with a dataset, and their files.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "expr/column_path.h"
#include "format/lance/fragment.h"
#include "skipstone/index.h"
#include "sources/lance/fragment_list.h"

namespace skipstone::lance {

// It points into the manifest.
struct IndexSegment {
  std::string name;
  IndexKind kind = IndexKind::kZoneMap;
  int64_t version = 0;  // Of its format.
  int64_t field_id = 0;
  int64_t built_on = 0;    // The oldest version of the dataset that it has values of.
  int64_t created_ms = 0;  // Since 1970. 0: unknown.
  std::string_view uuid;
  std::optional<int64_t> base;
  std::string_view fragment_bitmap;
  std::vector<std::pair<std::string_view, int64_t>> file_sizes;  // May be empty.
  // It may hold the addresses that rows had before a compaction.
  bool awaits_remap = false;
};

// Those of a kind and version that we read.
Result<std::vector<IndexSegment>> ListIndexSegments(const Manifest& manifest);

// The fragments that the manifest says the segment describes, as ascending indices, less those in
// which its column may have been rewritten since. Its files may still lack some.
Result<std::vector<int64_t>> ClaimedFragments(const IndexSegment& segment,
                                              const FragmentList& fragments, Operation& operation);

// One of a segment's files. Immutable. Errors name it.
class IndexFile {
 public:
  static Result<IndexFile> Open(const IndexSegment& segment, std::string_view name,
                                const FragmentList& fragments, Operation& operation);

  const io::FileIdentity& identity() const { return file_->files()[0].identity; }
  int64_t num_rows() const { return file_->num_rows(); }
  // A value of its schema's metadata.
  std::optional<std::string> Setting(std::string_view key) const;

  // A column, as a type that has the same values. Without `rows`, all of it.
  Result<ArrayPtr> Read(std::string_view column, const TypePtr& type, std::optional<Rows> rows,
                        Operation& operation) const;
  // A column of integers or booleans without nulls. 2^63 and above are negative.
  Result<std::vector<int64_t>> ReadNumbers(std::string_view column, std::optional<Rows> rows,
                                           Operation& operation) const;

  template <typename... Parts>
  Status Damaged(const Parts&... parts) const {
    return Corrupt(identity().path, ": ", parts...);
  }

 private:
  Result<ArrayPtr> ReadStored(std::string_view column, std::optional<Rows> rows,
                              Operation& operation) const;

  std::shared_ptr<const Fragment> file_;
};

// Whether an index that counts no nulls in the column proves that it has none. Lance may miss those
// of a struct around it, or among the values of a dictionary.
bool CountsAllNulls(const expr::ColumnPath& column);

// Gives each of `zones` the bounds that are neither null nor NaN. REQUIRES: they are of its domain.
void SetBounds(const arrow::ArrayData& mins, const arrow::ArrayData& maxes, prune::Evidence& zones);

// Tells the context's log that the segment is not used. Only a cancellation is passed on.
Status DoWithout(const IndexSegment& segment, const Status& failure, Operation& operation);

}  // namespace skipstone::lance
