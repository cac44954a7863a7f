// Casts the values of a lake's file to the type that the catalog gives their column.

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/type_traits.h>

#include <cstring>

#include "types/calendar.h"
#include "types/cast.h"
#include "types/cast_policies.h"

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
  if (to->id() == arrow::Type::EXTENSION) {
    const auto& storage_type = static_cast<const arrow::ExtensionType&>(*to).storage_type();
    ARROW_ASSIGN_OR_RAISE(const auto storage, Promote(values, storage_type));
    return arrow::ExtensionType::WrapArray(to, storage);
  }
  if (to->id() == arrow::Type::TIMESTAMP) {
    if (from.id() == arrow::Type::DATE32) return ToTimestamps<int32_t>(*values, to);
    if (from.id() == arrow::Type::TIMESTAMP) return ToTimestamps<int64_t>(*values, to);
  }
  if (to->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO &&
      from.Equals(arrow::fixed_size_binary(kParquetIntervalBytes))) {
    return ToIntervals(static_cast<const arrow::FixedSizeBinaryArray&>(*values));
  }
  // SQL's cast changes none of these but by rounding to a float. Arrow's would refuse an integer
  // by its type, and round a decimal otherwise. Some versions of DuckDB store a time_ns as text.
  const bool is_whole = arrow::is_integer(from.id()) || from.id() == arrow::Type::BOOL;
  if (CanCast(from, *to) &&
      ((is_whole && arrow::is_decimal(to->id())) ||
       (arrow::is_decimal(from.id()) && arrow::is_floating(to->id())) ||
       (from.id() == arrow::Type::STRING && to->id() == arrow::Type::TIME64))) {
    auto cast = CastAsSql(values->data(), to, /*or_null=*/false).Map(arrow::MakeArray);
    if (cast.ok() || cast.status().IsOutOfMemory()) return cast;
    return Error(ErrorKind::kSchema, cast.status().message());
  }
  auto options = arrow::compute::CastOptions::Safe();
  options.allow_float_truncate = arrow::is_floating(to->id());
  return arrow::compute::Cast(*values, to, options);
}

}  // namespace skipstone::types
