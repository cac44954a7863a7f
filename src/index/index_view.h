// One listing of an index folder, held against one list of files.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/memo.h"
#include "format/file_schema.h"
#include "index/index_folder.h"
#include "runtime/operation.h"

namespace skipstone::index {

struct LoadedSegment {
  io::FileIdentity identity;               // Of the segment's own file.
  std::shared_ptr<const Segment> segment;  // Null if it cannot be used, and then:
  Status failure;
  std::vector<int64_t> file_of_entry;  // Or one of these:

  static constexpr int64_t kNotListed = -1;
  static constexpr int64_t kSuperseded = -2;  // The list has another file of that path and id.
};

// For each file of the list, an entry that describes exactly that file. Points into the view.
struct Coverage {
  struct Source {
    const LoadedSegment* loaded = nullptr;  // Null if the file is not covered.
    const Segment::Entry* entry = nullptr;

    const IndexDefinition& definition() const { return loaded->segment->definition(); }
  };

  // Takes the entries of the files that are not covered yet. REQUIRES: `loaded` has a segment.
  void Add(const LoadedSegment& loaded);

  std::vector<Source> sources;
  int64_t covered = 0;
};

// Loads segments as they are needed. One that cannot be used is a warning, and covers nothing.
// Thread-safe, also across fork().
class IndexView {
 public:
  using Ptr = std::shared_ptr<const IndexView>;

  // Asks for the identities of files 0 to `files` - 1 only if the folder holds a segment.
  static Ptr List(IndexPlace place, int64_t files,
                  const std::function<io::FileIdentity(int64_t)>& identity, Operation& operation);
  // The same, given what ListIndexPlace() said.
  static Ptr From(IndexPlace place, const IndexListing& listing, int64_t files,
                  const std::function<io::FileIdentity(int64_t)>& identity, Operation& operation);

  const IndexPlace& place() const { return place_; }
  int64_t num_files() const { return num_files_; }
  const std::vector<SegmentName>& names() const { return names_; }
  const std::string& path(int64_t name) const { return listed_[name].path; }
  // Whether a segment lies among a directory's data.
  bool uses_former_place() const;
  // REQUIRES: there is a segment.
  const io::FileIdentity& recorded(int64_t file) const { return files_[file]; }
  // The paths of what killed builds have left.
  const std::vector<std::string>& leftovers() const { return leftovers_; }
  // Whether a segment has vanished since the listing, as a merge makes them do, or its load was
  // interrupted.
  bool is_outdated() const { return outdated_; }

  const LoadedSegment& Load(int64_t name, Operation& operation) const;
  // For when `failure` came of reading from the segment.
  void Report(const LoadedSegment& loaded, const Status& failure, Operation& operation) const;

  Coverage NoCoverage() const { return {std::vector<Coverage::Source>(num_files_)}; }
  // By all the indexes of a kind on a column. Unset if there are none.
  std::optional<Coverage> Cover(IndexKind kind, const IndexedColumn& column,
                                Operation& operation) const;

  // These two come from the zone maps of any column.
  std::optional<int64_t> RowsOf(int64_t file, Operation& operation) const;
  // Undoes FileSchema::Pack(), for the format of the table's files.
  using UnpackSchema = Result<std::shared_ptr<const format::FileSchema>> (*)(std::string_view,
                                                                             runtime::Cache&);
  // The schemas of the first `files` files. Null where it is not known.
  std::vector<std::shared_ptr<const format::FileSchema>> SchemasOf(int64_t files,
                                                                   UnpackSchema unpack,
                                                                   Operation& operation) const;

 private:
  LoadedSegment Read(io::FileIdentity identity, Operation& operation) const;
  std::vector<int64_t> Match(const Segment& segment, Operation& operation) const;
  void MatchByVersion(const Segment& segment, const std::vector<int64_t>& doubtful,
                      std::vector<int64_t>& files, Operation& operation) const;
  const Coverage& CoverByAnyZoneMap(Operation& operation) const;

  IndexPlace place_;
  int64_t num_files_ = 0;
  std::vector<io::FileIdentity> files_;  // As segments record them.
  std::vector<SegmentName> names_;
  std::vector<io::FileIdentity> listed_;  // For each name.
  std::vector<std::string> leftovers_;
  Memos<LoadedSegment> loaded_;
  Memo<std::vector<int64_t>> by_path_;
  Memos<uint64_t> versions_;  // Of registered files.
  Memo<Coverage> any_zone_map_;
  mutable std::atomic<bool> outdated_ = false;
};

}  // namespace skipstone::index
