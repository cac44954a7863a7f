#include "table/buckets.h"

#include <bit>
#include <cstring>

namespace skipstone::table {
namespace {

// MurmurHash3, x86 and 32 bits, with the seed 0.
uint32_t Murmur3(std::string_view bytes) {
  const auto scramble = [](std::string_view part) {
    uint32_t word = 0;
    if (!part.empty()) std::memcpy(&word, part.data(), part.size());
    return std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
  };
  const auto length = static_cast<uint32_t>(bytes.size());
  uint32_t hash = 0;
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    hash = std::rotl(hash ^ scramble(bytes.substr(0, 4)), 13) * 5 + 0xE6546B64U;
  }
  hash ^= scramble(bytes) ^ length;
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

}  // namespace

int32_t HashBucket(std::string_view bytes, int32_t count) {
  return static_cast<int32_t>(Murmur3(bytes) & 0x7FFFFFFFU) % count;
}

}  // namespace skipstone::table
