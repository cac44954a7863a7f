#include "types/type_names.h"

#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/string.h>

#include <optional>
#include <vector>

#include "base/nearest_name.h"
#include "base/parse_number.h"
#include "base/text.h"
#include "types/numbers.h"
#include "types/value_type.h"
#include "types/widen.h"

namespace skipstone::types {
namespace {

struct NamedType {
  std::vector<std::string_view> names;  // The first is the one that messages use.
  TypePtr type;
};

const std::vector<NamedType>& NamedTypes() {
  using arrow::TimeUnit;
  static const std::vector<NamedType> types = {
      {{"boolean", "bool", "logical"}, arrow::boolean()},
      {{"tinyint", "int1"}, arrow::int8()},
      {{"smallint", "int2", "int16", "short"}, arrow::int16()},
      {{"integer", "int", "int4", "int32", "signed"}, arrow::int32()},
      {{"bigint", "int8", "int64", "long"}, arrow::int64()},
      {{"hugeint", "int128", "uhugeint", "uint128"}, HugeInt()},
      {{"utinyint", "uint8"}, arrow::uint8()},
      {{"usmallint", "uint16"}, arrow::uint16()},
      {{"uinteger", "uint32"}, arrow::uint32()},
      {{"ubigint", "uint64"}, arrow::uint64()},
      {{"decimal", "numeric", "dec"}, arrow::decimal128(18, 3)},
      {{"float", "real", "float4", "float32"}, arrow::float32()},
      {{"double", "double precision", "float8", "float64"}, arrow::float64()},
      {{"varchar", "text", "string", "char", "bpchar", "character varying", "utf8"}, arrow::utf8()},
      {{"blob", "bytea", "binary", "varbinary"}, arrow::binary()},
      {{"json"}, arrow::extension::json()},
      {{"uuid"}, arrow::extension::uuid()},
      {{"date", "date32"}, arrow::date32()},
      {{"time", "time without time zone"}, arrow::time64(TimeUnit::MICRO)},
      {{"time_ns"}, arrow::time64(TimeUnit::NANO)},
      {{"timestamp", "datetime", "timestamp_us", "timestamp without time zone"},
       arrow::timestamp(TimeUnit::MICRO)},
      {{"timestamp_s"}, arrow::timestamp(TimeUnit::SECOND)},
      {{"timestamp_ms"}, arrow::timestamp(TimeUnit::MILLI)},
      {{"timestamp_ns"}, arrow::timestamp(TimeUnit::NANO)},
      {{"timestamptz", "timestamp with time zone"}, arrow::timestamp(TimeUnit::MICRO, "UTC")},
      {{"interval"}, arrow::month_day_nano_interval()},
  };
  return types;
}

std::optional<int32_t> ParseTypeSize(std::string_view text) {
  const auto size = ParseNumber<int32_t>(TrimSpaces(text));
  return size >= 0 ? size : std::nullopt;
}

// `sizes` is what stands in the parentheses after the name of `type`.
Result<TypePtr> WithSizes(const TypePtr& type, std::string_view sizes) {
  const size_t comma = sizes.find(',');
  const auto first = ParseTypeSize(sizes.substr(0, comma));
  if (type->id() == arrow::Type::STRING && first) return type;  // DuckDB ignores the length too.
  if (type->id() != arrow::Type::DECIMAL128 || IsHugeInt(*type)) {
    return Error(ErrorKind::kFilter, SqlTypeName(*type), " takes no size");
  }
  const auto scale = comma == std::string_view::npos ? 0 : ParseTypeSize(sizes.substr(comma + 1));
  if (!first || !scale || *first < 1 || *first > arrow::Decimal256Type::kMaxPrecision ||
      *scale > *first) {
    return Error(ErrorKind::kFilter,
                 "a DECIMAL has from 1 to 76 digits, and no more than those after the point");
  }
  return *first > kMostDigits ? arrow::decimal256(*first, *scale)
                              : arrow::decimal128(*first, *scale);
}

}  // namespace

TypePtr FindTypeName(std::string_view name) {
  for (const NamedType& entry : NamedTypes()) {
    for (const std::string_view each : entry.names) {
      if (SameIgnoringCase(name, each)) return entry.type;
    }
  }
  return nullptr;
}

Result<TypePtr> ParseTypeName(std::string_view text) {
  constexpr int kMostLevels = 32;
  text = TrimSpaces(text);
  if (const size_t open = text.rfind('['); text.ends_with(']') && open != std::string_view::npos) {
    const std::string_view inside = TrimSpaces(text.substr(open + 1, text.size() - open - 2));
    const auto size = ParseTypeSize(inside);
    if ((!inside.empty() && !size) || std::ranges::count(text, '[') > kMostLevels) {
      return Error(ErrorKind::kFilter, QuoteExcerpt(text, '"'), " is not a list type");
    }
    ARROW_ASSIGN_OR_RAISE(const TypePtr element, ParseTypeName(text.substr(0, open)));
    return size ? arrow::fixed_size_list(element, *size) : arrow::list(element);
  }
  const size_t open = text.ends_with(')') ? text.find('(') : std::string_view::npos;
  const std::string_view name = TrimSpaces(text.substr(0, open));
  if (TypePtr type = FindTypeName(name)) {
    if (open == std::string_view::npos) return type;
    return WithSizes(type, text.substr(open + 1, text.size() - open - 2));
  }
  std::vector<std::string_view> known;
  for (const NamedType& entry : NamedTypes()) {
    known.insert(known.end(), entry.names.begin(), entry.names.end());
  }
  const auto nearest = NearestName(name, known);
  return Error(ErrorKind::kFilter, "there is no type ", QuoteExcerpt(name, '"'),
               nearest ? Concat("; did you mean \"", *nearest, "\"?") : "");
}

std::string SqlTypeName(const arrow::DataType& type) {
  if (type.id() == arrow::Type::NA) return "NULL";
  if (arrow::is_decimal(type.id()) && !IsHugeInt(type)) {
    return Concat("DECIMAL(", DigitsOf(type)->precision(), ",", DigitsOf(type)->fraction, ")");
  }
  if (type.id() == arrow::Type::FIXED_SIZE_LIST) {
    return Concat(SqlTypeName(*type.field(0)->type()), "[",
                  static_cast<const arrow::FixedSizeListType&>(type).list_size(), "]");
  }
  if (IsList(type)) return SqlTypeName(*type.field(0)->type()) + "[]";
  for (const NamedType& entry : NamedTypes()) {
    if (entry.type->Equals(type)) return arrow::internal::AsciiToUpper(entry.names[0]);
  }
  return PrintableLine(type.ToString());
}

}  // namespace skipstone::types
