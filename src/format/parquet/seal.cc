#include "format/parquet/seal.h"

#include <arrow/util/crc32.h>

#include "base/bytes.h"
#include "base/checksum.h"

namespace skipstone::parquet {
namespace {

constexpr std::string_view kSealTag = "SKIPSUM1";  // The last byte is the version.

// It covers the tag, so that another version's seal does not pass for a damaged one of this.
uint32_t FooterChecksum(std::string_view footer) {
  return arrow::internal::crc32(Crc32(footer), kSealTag.data(), kSealTag.size());
}

void AppendWord(std::string& out, uint32_t word) { out.append(RawBytes(word)); }

}  // namespace

std::string SealedEnd(std::string_view footer) {
  std::string seal;
  AppendWord(seal, FooterChecksum(footer));
  AppendWord(seal, static_cast<uint32_t>(footer.size()));
  seal.append(kSealTag).append(footer);
  AppendWord(seal, static_cast<uint32_t>(footer.size()));
  return seal.append("PAR1");
}

std::string_view FooterOf(std::string_view end) {
  const auto length = Load<uint32_t>(end.end() - 8);
  return end.substr(end.size() - 8 - length, length);
}

// Any two of the three parts show that there is a seal, so damage to one cannot hide it. The tag
// alone is what a tool leaves that replaces the footer in place.
Result<bool> IsSealed(std::string_view before, std::string_view footer) {
  if (std::ssize(before) != kSealBytes) return false;
  int parts = int{before.ends_with(kSealTag)} + int{Load<uint32_t>(&before[4]) == footer.size()};
  if (parts == 0) return false;
  parts += Load<uint32_t>(before.data()) == FooterChecksum(footer);
  if (parts == 2) return Corrupt("its footer does not match its checksum");
  return parts == 3;
}

void AppendIndexChecksum(std::string& out, size_t start) {
  AppendWord(out, Crc32(std::string_view(out).substr(start)));
}

bool IndexMatchesChecksum(std::string_view index_and_checksum) {
  const size_t size = index_and_checksum.size() - kIndexChecksumBytes;
  return Crc32(index_and_checksum.substr(0, size)) == Load<uint32_t>(&index_and_checksum[size]);
}

}  // namespace skipstone::parquet
