// The checksums of a footer and its page indexes, which Parquet lacks. They lie in gaps that no
// offset points at, so other readers never see them. docs/internals/formats.md gives the format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace skipstone::parquet {

// The seal ends where the footer starts.
inline constexpr int64_t kSealBytes = 16;
// In a sealed file, each offset index and column index is followed by its checksum.
inline constexpr int64_t kIndexChecksumBytes = 4;

// The last bytes of a file: the seal, `footer`, its length and the magic number.
std::string SealedEnd(std::string_view footer);
// The footer among a file's last bytes. REQUIRES: they hold it.
std::string_view FooterOf(std::string_view end);

// Whether `before`, the bytes in front of `footer`, are its seal. An error if either is damaged.
Result<bool> IsSealed(std::string_view before, std::string_view footer);

// For the index that runs from `start` to the end of `out`.
void AppendIndexChecksum(std::string& out, size_t start);
bool IndexMatchesChecksum(std::string_view index_and_checksum);

}  // namespace skipstone::parquet
