// The header in front of every page.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.h"

namespace skipstone::parquet {

// The format's numbers for page types, and for the encodings that we decode ourselves.
inline constexpr int kDataPageV1 = 0;
inline constexpr int kDictionaryPage = 2;
inline constexpr int kDataPageV2 = 3;

inline constexpr int kPlain = 0;
inline constexpr int kPlainDictionary = 2;
inline constexpr int kRle = 3;
inline constexpr int kBitPacked = 4;
inline constexpr int kDeltaIntegers = 5;
inline constexpr int kDeltaLengths = 6;
inline constexpr int kDeltaPrefixes = 7;
inline constexpr int kRleDictionary = 8;
inline constexpr int kByteStreamSplit = 9;

inline bool IsDataPage(int64_t type) { return type == kDataPageV1 || type == kDataPageV2; }
inline bool IsDictionaryEncoding(int64_t encoding) {
  return encoding == kPlainDictionary || encoding == kRleDictionary;
}

struct PageHeader {
  int64_t type = -1;
  int64_t header_bytes = 0;
  int64_t stored_bytes = -1;
  int64_t uncompressed_bytes = -1;
  std::optional<uint32_t> checksum;
  int64_t num_values = -1;  // Nulls included.
  int64_t encoding = -1;
  // In a V1 page the levels are compressed with the values.
  int64_t definition_encoding = kRle;
  int64_t repetition_encoding = kRle;
  // In a V2 page they come first, uncompressed.
  int64_t definition_bytes = 0;
  int64_t repetition_bytes = 0;
  bool compressed = true;
};

// Unset if `bytes` do not start with a whole header: more may be needed, or they may be garbage.
// The sizes of a header that is returned agree with each other and are within the limits.
Result<std::optional<PageHeader>> ParsePageHeader(std::string_view bytes);

}  // namespace skipstone::parquet
