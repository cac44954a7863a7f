// Where a table's segments are kept, and how they name its files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"

namespace skipstone::index {

inline constexpr std::string_view kIndexFolderName = "_skipstone/";
// A lake's table has a folder of its own in there, with this name and then its id.
inline constexpr std::string_view kTableFolderPrefix = "table-";

// Every path is absolute and ends in a slash, or is empty if there is no such folder.
struct IndexPlace {
  // An empty `index_dir` stands for the default.
  static IndexPlace OfDirectory(std::string root, std::string index_dir);
  static IndexPlace OfLakeTable(std::string root, const std::string& index_dir,
                                std::string_view lake_identity, int64_t table_id);

  bool operator==(const IndexPlace&) const = default;

  // `file` as a segment records it, and back.
  io::FileIdentity Recorded(io::FileIdentity file) const;
  std::string PathOf(const io::FileIdentity& recorded) const;

  std::string folder;  // Where new segments go. Without one or `spare`, there can be no indexes.
  std::string root;    // What the paths in segments are relative to.
  std::string spare;   // In the user's cache, for when `folder` cannot be had.
  std::string former;  // Among a directory's data, where other readers trip over segments.
  // Part of each segment's name if other tables may use the same folder, and otherwise 0.
  uint64_t owner = 0;
  std::string refusal;  // If set, there are no folders, and this is why.
  // Which of the files under `root` the table was opened with, unless it is all of them.
  std::string selection;
};

// What a segment records in place of the inode of a file that a lake has registered: it holds while
// neither the file nor the lake's reading of it changes. `stored` is what Identify() says.
uint64_t RegisteredVersion(const io::FileIdentity& listed, const io::FileIdentity& stored);

// What is in a place's folders.
struct IndexListing {
  std::vector<io::FileIdentity> files;
  std::vector<Status> failures;  // One for each folder that could not be listed.
};
IndexListing ListIndexPlace(const IndexPlace& place, Operation& operation, bool with_former = true);

// Whether `failure`, of a write in `folder`, came of a lack of rights there.
bool IsForbidden(const std::string& folder, const Status& failure);

}  // namespace skipstone::index
