// What we refuse to read, checked before anything is allocated for it. docs/reference/limits.md
// lists these.
#pragma once

#include <cstdint>

namespace skipstone::parquet {

inline constexpr int64_t kMaxFooterBytes = int64_t{1} << 30;
inline constexpr int64_t kMaxPageBytes = int64_t{1} << 30;  // Stored, and also decompressed.
inline constexpr int64_t kMaxPageHeaderBytes = int64_t{16} << 20;
inline constexpr int64_t kMaxPageValues = int64_t{1} << 28;
inline constexpr int64_t kMaxPageIndexBytes = int64_t{256} << 20;
// Far above any real file, and low enough that adding up a table's rows cannot overflow.
inline constexpr int64_t kMaxFileRows = int64_t{1} << 40;

}  // namespace skipstone::parquet
