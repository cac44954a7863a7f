#include "sources/ducklake/catalog/bucket.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "base/bytes.h"
#include "sources/ducklake/text/text_value.h"
#include "table/buckets.h"
#include "types/value_text.h"

namespace skipstone::ducklake {
namespace {

std::string HashedBytes(const types::ValueView& value, const arrow::DataType& type) {
  if (const auto* number = std::get_if<double>(&value)) {
    if (std::isnan(*number)) return std::string(RawBytes(std::numeric_limits<double>::quiet_NaN()));
    return std::string(RawBytes(*number == 0 ? 0 : *number));
  }
  const bool is_wide =
      arrow::is_decimal(type.id()) && static_cast<const arrow::DecimalType&>(type).precision() > 18;
  if (is_wide || arrow::is_unsigned_integer(type.id()) ||
      std::holds_alternative<std::string_view>(value)) {
    return types::FormatValue(value, type, BlobText::kRaw);
  }
  return std::string(RawBytes(static_cast<int64_t>(std::get<types::Int128>(value))));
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
  return table::HashBucket(HashedBytes(value, type), buckets);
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
