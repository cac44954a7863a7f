// What we refuse to read, checked before anything is allocated for it. docs/reference/lance.md
// lists these.
#pragma once

#include <cstdint>

namespace skipstone::lance {

inline constexpr int kMaxDepth = 64;  // Of nested types, and of nested encodings.
inline constexpr int64_t kMaxFragmentRows = int64_t{1} << 32;  // An offset has 32 bits.
inline constexpr int64_t kMaxColumnRows = int64_t{1} << 48;    // Items of lists, in version 2.0.
// One value, or one buffer that is decompressed or parsed whole.
inline constexpr int64_t kMaxBufferBytes = int64_t{1} << 30;
// The entries of a dictionary, the levels that are decoded at once, and the items of one batch.
inline constexpr int64_t kMaxEntries = int64_t{1} << 28;
// Runs, and values of no bits, could claim any number of entries. Beyond those that something else
// vouches for, a buffer may have this many, and so many more for each of its bytes.
inline constexpr int64_t kFreeEntries = 1 << 20;
inline constexpr int64_t kMaxEntriesPerByte = 1 << 10;
inline constexpr int64_t kMaxChunkValues = 1 << 15;

}  // namespace skipstone::lance
