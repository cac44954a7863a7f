#include "sources/ducklake/catalog/bucket.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "sources/ducklake/text/text_value.h"
#include "types/value_text.h"

namespace skipstone::ducklake {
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

template <typename Word>
std::string BytesOf(Word word) {
  return {reinterpret_cast<const char*>(&word), sizeof(word)};
}

std::string HashedBytes(const types::ValueView& value, const arrow::DataType& type) {
  if (const auto* number = std::get_if<double>(&value)) {
    if (std::isnan(*number)) return BytesOf(std::numeric_limits<double>::quiet_NaN());
    return BytesOf(*number == 0 ? 0 : *number);
  }
  const bool is_wide =
      arrow::is_decimal(type.id()) && static_cast<const arrow::DecimalType&>(type).precision() > 18;
  if (is_wide || arrow::is_unsigned_integer(type.id()) ||
      std::holds_alternative<std::string_view>(value)) {
    return types::FormatValue(value, type, BlobText::kRaw);
  }
  return BytesOf(static_cast<int64_t>(std::get<types::Int128>(value)));
}

}  // namespace

std::optional<int32_t> BucketCount(std::string_view transform) {
  constexpr std::string_view kPrefix = "bucket(";
  if (!transform.starts_with(kPrefix)) return std::nullopt;
  int32_t count = 0;
  const char* end = std::from_chars(transform.begin() + kPrefix.size(), transform.end(), count).ptr;
  if (count <= 0 || std::string_view(end, transform.end()) != ")") return std::nullopt;
  return count;
}

int32_t BucketFor(const types::ValueView& value, const arrow::DataType& type, int32_t buckets) {
  return static_cast<int32_t>(Murmur3(HashedBytes(value, type)) & 0x7FFFFFFFU) % buckets;
}

std::optional<int32_t> BucketOf(const types::ValueView& value, const arrow::DataType& type,
                                int32_t buckets) {
  // A time may be a timetz, whose hash covers an offset that files do not keep. The hash of a NaN
  // covers bits in which NaNs differ.
  const auto* const number = std::get_if<double>(&value);
  if (type.id() == arrow::Type::TIME64 || (number != nullptr && std::isnan(*number))) {
    return std::nullopt;
  }
  return BucketFor(value, type, buckets);
}

}  // namespace skipstone::ducklake
