// The folder that holds a table's segments. It has no manifest: whatever segment is there counts.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "index/segment.h"
#include "io/file.h"

namespace skipstone {

// What the folder is called when it lies beside the data.
inline constexpr std::string_view kIndexFolderName = "_skipstone/";

// Both paths are absolute and end in a slash.
struct IndexPlace {
  std::string folder;  // Empty: the table cannot have indexes.
  std::string root;    // What the paths in segments are relative to.

  // `file` as a segment records it, and back.
  FileIdentity Recorded(FileIdentity file) const;
  std::string PathOf(const FileIdentity& recorded) const;
};

// What a segment's file name tells without a read. The hashes only narrow a search.
struct SegmentName {
  // Unset if it is not a segment's.
  static std::optional<SegmentName> Parse(std::string_view file);

  bool MayBeAbout(IndexKind wanted, const IndexedColumn& column) const;
  bool MayBelongTo(std::string_view index) const;

  std::string file;
  IndexKind kind = IndexKind::kZoneMap;
};

// "zonemap" or "bloom".
std::string_view KindName(IndexKind kind);

// Reads from the segment in `input`, which must outlive the result.
ReadPart PartsOf(InputFile& input);

// Adds a segment under a name that no other has.
Status PublishSegment(const IndexPlace& place, const IndexDefinition& definition,
                      std::span<const FileRecord> records, Operation& operation);

}  // namespace skipstone
