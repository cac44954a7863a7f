// Indexes: building them, and what they cover. See docs/reference/indexes.md.
#pragma once

#include <arrow/status.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skipstone {

enum class IndexKind : uint8_t {
  kRowId,    // The row ids in each file of a lake's table, kept in the catalog.
  kZoneMap,  // The bounds, nulls and NaNs of each zone.
  kBloom,    // A Bloom filter for each zone, for = and IN.
  // Skipstone builds neither of these, but uses those of a Lance dataset.
  kBTree,
  kBitmap,
};

constexpr std::string_view KindName(IndexKind kind) {
  constexpr const char* kNames[] = {"rowid", "zonemap", "bloom", "btree", "bitmap"};
  return kNames[static_cast<int>(kind)];
}

// Told how many of the files to read are done, on the calling thread. An error ends the build.
using IndexProgress = std::function<arrow::Status(int64_t files_done, int64_t files_total)>;

struct IndexOptions {
  std::optional<IndexKind> kind;  // Unset: kRowId for the meta column rowid, and else kZoneMap.
  std::string name;               // Empty: COLUMN_zonemap or COLUMN_bloom.
  // If these two are unset, an index that exists keeps its own.
  std::optional<int64_t> zone_rows;           // 8,192 by default.
  std::optional<double> false_positive_rate;  // Per zone and key. 0.001 by default.
  // Cover only these of Table::files(). Any process may cover any of them, at any time.
  std::optional<std::vector<std::string>> files;
  IndexProgress progress;
};

struct IndexInfo {
  std::string name;
  std::string column;
  IndexKind kind = IndexKind::kZoneMap;
  int64_t files_covered = 0;
  int64_t files_total = 0;
  int64_t bytes = 0;
  int64_t segments = 0;
  int64_t zone_rows = 0;
  std::optional<double> false_positive_rate;  // Of a Bloom index.
};

// The files for which any index of one kind has evidence on a column.
struct IndexCoverage {
  std::string column;
  IndexKind kind = IndexKind::kZoneMap;
  int64_t files_covered = 0;
  int64_t files_total = 0;
};

}  // namespace skipstone
