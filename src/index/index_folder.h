// The folder that holds a table's segments. It has no manifest: whatever segment is there counts.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "index/index_place.h"
#include "index/segment.h"
#include "io/file.h"

namespace skipstone::index {

// What a segment's file name tells without a read. The hashes only narrow a search.
struct SegmentName {
  // Unset if it is not a segment's.
  static std::optional<SegmentName> Parse(std::string_view file);

  bool MayBeAbout(IndexKind wanted, const IndexedColumn& column) const;
  bool MayBelongTo(std::string_view index) const;

  std::string file;
  IndexKind kind = IndexKind::kZoneMap;
  uint64_t owner = 0;  // As IndexPlace::owner.
};

// Reads from the segment in `input`, which must outlive the result.
ReadPart PartsOf(io::InputFile& input);

// Adds a segment to `folder`, which is one of the place's, under a name that no other has.
Status PublishSegment(const IndexPlace& place, const std::string& folder,
                      const IndexDefinition& definition, std::span<const FileRecord> records,
                      Operation& operation);
// The same for a segment's `bytes` as they are, whatever their version.
Status PublishCopy(const std::string& folder, const SegmentName& name, std::string_view bytes,
                   Operation& operation);

// Does nothing in an object store, or if the folder holds anything.
void RemoveFolderIfEmpty(const std::string& folder);

}  // namespace skipstone::index
