// The numbers that the Parquet format gives the fields that we edit.
#pragma once

#include <cstdint>

namespace skipstone::parquet {

struct InFileMetaData {
  enum : uint8_t { kRows = 3, kRowGroups = 4 };
};
struct InRowGroup {
  enum : uint8_t { kColumns = 1, kBytes = 2, kRows = 3 };
};
struct InColumnChunk {
  enum : uint8_t { kMetaData = 3, kOffsetIndex, kOffsetIndexSize, kColumnIndex, kColumnIndexSize };
};
struct InColumnMetaData {
  enum : uint8_t {
    kPath = 3,
    kValues = 5,
    kUncompressed = 6,
    kStored = 7,
    kDataPage = 9,
    kDictionaryPage = 11,
    kStatistics = 12,
    kEncodingStatistics = 13,
    kSizeStatistics = 16,
  };
};
inline constexpr int kPageLocations = 1;  // In OffsetIndex.
// In PageLocation.
inline constexpr int kPageOffset = 1;
inline constexpr int kPageSize = 2;
inline constexpr int kPageFirstRow = 3;

}  // namespace skipstone::parquet
