#include "sources/ducklake/text/text_value.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/type_traits.h>
#include <arrow/util/basic_decimal.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/hex.h"
#include "base/parse_number.h"
#include "base/text.h"
#include "types/cast.h"
#include "types/exact_number.h"
#include "types/time_text.h"

namespace skipstone::ducklake {
namespace {

using arrow::Type;
using Integer = std::optional<types::Int128>;

Integer ParseDecimal(std::string_view text, const arrow::DecimalType& type) {
  const std::optional<types::ExactNumber> number = types::ExactNumber::Parse(text);
  if (!number) return std::nullopt;
  const auto [unscaled, exact] = number->Place(type.scale());
  const arrow::BasicDecimal128 stored(static_cast<int64_t>(unscaled >> 64),
                                      static_cast<uint64_t>(unscaled));
  return exact && stored.FitsInPrecision(type.precision()) ? Integer(unscaled) : std::nullopt;
}

Integer ToTicks(Integer nanos, const arrow::DataType& type) {
  if (!nanos) return std::nullopt;
  const int64_t infinite =
      type.id() == Type::DATE32 ? types::kInfiniteDate : types::kInfiniteTimestamp;
  if (*nanos == types::kInfiniteInstant) return infinite;
  if (*nanos == -types::kInfiniteInstant) return -infinite;
  return *nanos / types::ValueTypeOf(type).tick_nanos;  // As a file's values are cut.
}

// A time with an offset becomes the time in UTC, as it does in a file.
Integer ParseTime(std::string_view text) {
  if (const Integer nanos = types::ParseTimeOfDay(text)) return nanos;
  const Integer nanos = types::ParseInstant(Concat("1970-02-01 ", text), /*apply_offset=*/true);
  return nanos ? Integer(*nanos % types::kNanosPerDay) : std::nullopt;
}

Integer ParseInteger(std::string_view text, const arrow::DataType& type) {
  Integer value;
  switch (type.id()) {
    case Type::BOOL:
      if (text == "1" || text == "true") return 1;
      return text == "0" || text == "false" ? Integer(0) : std::nullopt;
    case Type::DECIMAL128:
      return ParseDecimal(text, static_cast<const arrow::DecimalType&>(type));
    case Type::UINT64:
      return ParseNumber<uint64_t>(text);
    case Type::DATE32:
    case Type::TIMESTAMP:
      value = ToTicks(types::ParseInstant(text, /*apply_offset=*/true), type);
      break;
    case Type::TIME64:
      value = ToTicks(ParseTime(text), type);
      break;
    default:
      value = ParseNumber<int64_t>(text);
  }
  const types::Int128 values = types::Int128{1} << type.bit_width();
  const types::Int128 least = arrow::is_unsigned_integer(type.id()) ? 0 : -values / 2;
  return value && *value >= least && *value < least + values ? value : std::nullopt;
}

bool AppendUnescaped(std::string_view text, std::string& out) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      out += text[i];
    } else if (i + 4 <= text.size() && text[i + 1] == 'x' &&
               AppendHex(text.substr(i + 2, 2), out)) {
      i += 3;
    } else {
      return false;
    }
  }
  return true;
}

std::optional<std::string_view> ParseBytes(std::string_view text, const arrow::DataType& type,
                                           BlobText blobs, std::string& scratch) {
  scratch.clear();
  bool valid = false;
  if (type.id() == Type::FIXED_SIZE_BINARY) {  // A UUID.
    std::string hex(text);
    std::erase(hex, '-');
    valid = AppendHex(hex, scratch) && std::cmp_equal(scratch.size(), type.byte_width());
  } else if (type.id() == Type::STRING || blobs == BlobText::kRaw) {
    return text;
  } else {
    valid = blobs == BlobText::kHex ? AppendHex(text, scratch) : AppendUnescaped(text, scratch);
  }
  return valid ? std::optional<std::string_view>(scratch) : std::nullopt;
}

// The bytes in which Arrow stores a value of `type`, with a whole byte for a boolean.
std::optional<std::string> StoredBytes(std::string_view text, const arrow::DataType& type,
                                       BlobText blobs) {
  const auto bytes_of = [](const auto& value, size_t size) {
    return std::string(reinterpret_cast<const char*>(&value), size);
  };
  if (type.id() == Type::INTERVAL_MONTH_DAY_NANO) {
    const auto interval = types::ParseCalendarInterval(text);
    return interval ? std::optional(bytes_of(*interval, sizeof(*interval))) : std::nullopt;
  }
  std::string scratch;
  const std::optional<types::ValueView> value = ParseValue(text, type, blobs, scratch);
  if (!value) return std::nullopt;
  if (const auto* integer = std::get_if<types::Int128>(&*value)) {
    return bytes_of(*integer, (type.bit_width() + 7) / 8);
  }
  if (const auto* number = std::get_if<double>(&*value)) {
    return type.id() == Type::FLOAT ? bytes_of(static_cast<float>(*number), sizeof(float))
                                    : bytes_of(*number, sizeof(double));
  }
  return std::string(std::get<std::string_view>(*value));
}

template <typename Builder>
Result<std::shared_ptr<arrow::Array>> BuildBytes(Builder out,
                                                 std::span<const std::optional<std::string>> texts,
                                                 const arrow::DataType& type, BlobText blobs) {
  for (const auto& text : texts) {
    if (!text) {
      ARROW_RETURN_NOT_OK(out.AppendNull());
      continue;
    }
    const std::optional<std::string> bytes = StoredBytes(*text, type, blobs);
    if (!bytes) {
      return Error(ErrorKind::kCatalog, QuoteExcerpt(*text, '\''), " is not a value of the type ",
                   type);
    }
    ARROW_RETURN_NOT_OK(out.Append(*bytes));
  }
  return out.Finish();
}

}  // namespace

std::optional<types::ValueView> ParseValue(std::string_view text, const arrow::DataType& type,
                                           BlobText blobs, std::string& scratch) {
  switch (types::DomainOf(type)) {
    case types::Domain::kInteger:
      return ParseInteger(text, type);
    case types::Domain::kFloat:
      if (type.id() == Type::FLOAT) return std::optional<double>(ParseNumber<float>(text));
      return ParseNumber<double>(text);
    case types::Domain::kBytes:
      return ParseBytes(text, types::StorageOf(type), blobs, scratch);
    case types::Domain::kNone:
      break;
  }
  return std::nullopt;
}

Result<std::shared_ptr<arrow::Array>> ParseValues(std::span<const std::optional<std::string>> texts,
                                                  const std::shared_ptr<arrow::DataType>& type,
                                                  BlobText blobs) {
  if (type->id() == Type::NA) return arrow::MakeArrayOfNull(type, std::ssize(texts));
  const arrow::DataType& storage = types::StorageOf(*type);
  std::shared_ptr<arrow::Array> bytes;
  if (arrow::is_base_binary_like(storage.id())) {
    ARROW_ASSIGN_OR_RAISE(bytes, BuildBytes(arrow::BinaryBuilder(), texts, storage, blobs));
    return types::Cast(*bytes, type,
                       types::CastPolicy::kPromote);  // Checks that strings are UTF-8.
  }
  const auto cell = arrow::fixed_size_binary(std::max(1, storage.bit_width() / 8));
  ARROW_ASSIGN_OR_RAISE(bytes,
                        BuildBytes(arrow::FixedSizeBinaryBuilder(cell), texts, storage, blobs));
  const auto data = bytes->data()->Copy();
  data->type = type->id() == Type::BOOL ? arrow::uint8() : type;
  return types::Cast(data, type, types::CastPolicy::kPromote).Map(arrow::MakeArray);
}

Result<std::shared_ptr<arrow::Array>> ParseConstant(std::optional<std::string_view> text,
                                                    const std::shared_ptr<arrow::DataType>& type) {
  if (!text) return arrow::MakeArrayOfNull(type, 1);
  const std::array<std::optional<std::string>, 1> texts = {std::string(*text)};
  return ParseValues(texts, type, BlobText::kEscaped);
}

}  // namespace skipstone::ducklake
