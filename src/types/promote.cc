#include "types/promote.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/type_traits.h>

#include <cstring>

#include "base/text.h"
#include "types/time_text.h"
#include "types/value_type.h"

namespace skipstone::types {
namespace {

constexpr int kParquetIntervalBytes = 12;

template <typename Ticks>
Result<std::shared_ptr<arrow::Array>> ToTimestamps(const arrow::Array& values,
                                                   const std::shared_ptr<arrow::DataType>& to) {
  constexpr Ticks kInfinite = std::numeric_limits<Ticks>::max();
  const int64_t from_nanos = ValueTypeOf(*values.type()).tick_nanos;
  const int64_t to_nanos = ValueTypeOf(*to).tick_nanos;
  const int64_t multiplier = from_nanos / to_nanos;
  const int64_t divisor = to_nanos / from_nanos;
  arrow::TimestampBuilder out(to, arrow::default_memory_pool());
  ARROW_RETURN_NOT_OK(out.Reserve(values.length()));
  const auto* ticks = values.data()->GetValues<Ticks>(1);
  for (int64_t i = 0; i < values.length(); ++i) {
    int64_t value = ticks[i];
    if (values.IsNull(i)) {
      out.UnsafeAppendNull();
    } else if (value == kInfinite || value == -kInfinite) {
      out.UnsafeAppend(value > 0 ? kInfiniteTimestamp : -kInfiniteTimestamp);
    } else if (multiplier > 1 && __builtin_mul_overflow(value, multiplier, &value)) {
      return Error(ErrorKind::kSchema, "the ", *values.type(), " value ", ticks[i],
                   " does not fit ", *to);
    } else {
      out.UnsafeAppend(divisor > 1 ? value / divisor : value);
    }
  }
  return out.Finish();
}

// Arrow's cast multiplies by a rounded tenth, and often ends one place away from DuckDB's.
template <typename Builder>
Result<std::shared_ptr<arrow::Array>> DecimalsToFloats(const arrow::Array& values) {
  using Float = Builder::value_type;
  constexpr Int128 kMostExact = Int128{1} << std::numeric_limits<Float>::digits;
  Int128 unit = 1;
  for (int scale = ValueTypeOf(*values.type()).scale; scale > 0; --scale) unit *= 10;
  const auto& cells = static_cast<const arrow::FixedSizeBinaryArray&>(values);
  Builder out;
  ARROW_RETURN_NOT_OK(out.Reserve(values.length()));
  for (int64_t i = 0; i < values.length(); ++i) {
    if (values.IsNull(i)) {
      out.UnsafeAppendNull();
      continue;
    }
    Int128 unscaled = 0;
    std::memcpy(&unscaled, cells.GetValue(i), sizeof(unscaled));
    const Int128 whole = unscaled >= -kMostExact && unscaled <= kMostExact ? 0 : unscaled / unit;
    out.UnsafeAppend(static_cast<Float>(whole) +
                     static_cast<Float>(unscaled - whole * unit) / static_cast<Float>(unit));
  }
  return out.Finish();
}

// Some versions of DuckDB store a time_ns as text.
Result<std::shared_ptr<arrow::Array>> ToTimes(const arrow::StringArray& values,
                                              const std::shared_ptr<arrow::DataType>& to) {
  const int64_t tick_nanos = ValueTypeOf(*to).tick_nanos;
  arrow::Time64Builder out(to, arrow::default_memory_pool());
  ARROW_RETURN_NOT_OK(out.Reserve(values.length()));
  for (const std::optional<std::string_view> text : values) {
    if (!text) {
      out.UnsafeAppendNull();
      continue;
    }
    const std::optional<Int128> nanos = ParseTimeOfDay(*text);
    if (!nanos) return Error(ErrorKind::kSchema, QuoteExcerpt(*text, '\''), " is not a time");
    out.UnsafeAppend(static_cast<int64_t>(*nanos / tick_nanos));
  }
  return out.Finish();
}

Result<std::shared_ptr<arrow::Array>> ToIntervals(const arrow::FixedSizeBinaryArray& values) {
  arrow::MonthDayNanoIntervalBuilder out;
  ARROW_RETURN_NOT_OK(out.Reserve(values.length()));
  for (int64_t i = 0; i < values.length(); ++i) {
    if (values.IsNull(i)) {
      out.UnsafeAppendNull();
      continue;
    }
    struct {
      int32_t months;
      int32_t days;
      uint32_t millis;
    } stored{};
    std::memcpy(&stored, values.GetValue(i), kParquetIntervalBytes);
    out.UnsafeAppend({stored.months, stored.days, int64_t{stored.millis} * 1'000'000});
  }
  return out.Finish();
}

}  // namespace

Result<std::shared_ptr<arrow::Array>> Promote(const std::shared_ptr<arrow::Array>& values,
                                              const std::shared_ptr<arrow::DataType>& to) {
  const arrow::DataType& from = *values->type();
  if (from.Equals(*to)) return values;
  if (from.id() == arrow::Type::EXTENSION) {
    return Promote(static_cast<const arrow::ExtensionArray&>(*values).storage(), to);
  }
  if (from.id() == arrow::Type::DICTIONARY) {
    const auto& plain_type = static_cast<const arrow::DictionaryType&>(from).value_type();
    ARROW_ASSIGN_OR_RAISE(const auto plain, arrow::compute::Cast(*values, plain_type));
    return Promote(plain, to);
  }
  if (to->id() == arrow::Type::EXTENSION) {
    const auto& storage_type = static_cast<const arrow::ExtensionType&>(*to).storage_type();
    ARROW_ASSIGN_OR_RAISE(const auto storage, Promote(values, storage_type));
    return arrow::ExtensionType::WrapArray(to, storage);
  }
  if (to->id() == arrow::Type::TIMESTAMP) {
    if (from.id() == arrow::Type::DATE32) return ToTimestamps<int32_t>(*values, to);
    if (from.id() == arrow::Type::TIMESTAMP) return ToTimestamps<int64_t>(*values, to);
  }
  if (to->id() == arrow::Type::TIME64 && from.id() == arrow::Type::STRING) {
    return ToTimes(static_cast<const arrow::StringArray&>(*values), to);
  }
  if (to->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO &&
      from.Equals(arrow::fixed_size_binary(kParquetIntervalBytes))) {
    return ToIntervals(static_cast<const arrow::FixedSizeBinaryArray&>(*values));
  }
  if (arrow::is_decimal(to->id()) && from.id() == arrow::Type::BOOL) {
    ARROW_ASSIGN_OR_RAISE(const auto integers, arrow::compute::Cast(*values, arrow::int8()));
    return Promote(integers, to);
  }
  if (arrow::is_decimal(to->id()) && arrow::is_integer(from.id())) {
    // Arrow judges this cast by the types, and the next one by the values.
    ARROW_ASSIGN_OR_RAISE(const auto whole,
                          arrow::compute::Cast(*values, arrow::decimal128(38, 0)));
    return Promote(whole, to);
  }
  if (from.id() == arrow::Type::DECIMAL128 && to->id() == arrow::Type::FLOAT) {
    return DecimalsToFloats<arrow::FloatBuilder>(*values);
  }
  if (from.id() == arrow::Type::DECIMAL128 && to->id() == arrow::Type::DOUBLE) {
    return DecimalsToFloats<arrow::DoubleBuilder>(*values);
  }
  auto options = arrow::compute::CastOptions::Safe();
  options.allow_float_truncate = arrow::is_floating(to->id());
  return arrow::compute::Cast(*values, to, options);
}

}  // namespace skipstone::types
