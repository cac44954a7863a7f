// What a filter needs to know about an Arrow type, and the keys by which it orders values.
#pragma once

#include <arrow/type_fwd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "types/domain.h"

namespace skipstone::types {

enum class ValueKind : uint8_t {
  kNull,
  kBoolean,
  kExact,  // Integers and decimals.
  kFloat,  // Of 32 or 16 bits.
  kDouble,
  kDate,
  kTimestamp,
  kTimestampTz,
  kTime,
  kDuration,
  kString,
  kBlob,
  kUuid,
  kOther,  // Has no order: it can only be tested for null.
};

constexpr bool IsFloating(ValueKind kind) {
  return kind == ValueKind::kFloat || kind == ValueKind::kDouble;
}
constexpr bool IsNumeric(ValueKind kind) {
  return kind == ValueKind::kBoolean || kind == ValueKind::kExact || IsFloating(kind);
}
constexpr bool IsInstant(ValueKind kind) {
  return kind == ValueKind::kDate || kind == ValueKind::kTimestamp ||
         kind == ValueKind::kTimestampTz;
}

bool AreComparable(ValueKind a, ValueKind b);

// For messages, such as "a timestamp".
std::string_view NameOf(ValueKind kind);

// Above every decimal of 38 digits, with room left to add one.
constexpr Int128 kHugeKey = Int128{std::numeric_limits<int64_t>::max()} << 64;
constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr int64_t kNanosPerDay = 86'400 * kNanosPerSecond;

// Floats are ordered by integer keys, in which the two zeros are one value and all NaNs are one
// value above infinity. Neighbouring doubles have neighbouring keys.
constexpr int64_t kInfinityKey = std::bit_cast<int64_t>(std::numeric_limits<double>::infinity());
constexpr int64_t kNaNKey = kInfinityKey + 1;

inline int64_t FloatKey(double value) {
  const auto bits = std::bit_cast<int64_t>(value);
  const int64_t magnitude = bits & std::numeric_limits<int64_t>::max();
  if (magnitude > kInfinityKey) return kNaNKey;
  return bits < 0 ? -magnitude : magnitude;
}

inline double FloatOfKey(Int128 key) {
  const auto magnitude = std::bit_cast<double>(static_cast<int64_t>(key < 0 ? -key : key));
  return key < 0 ? -magnitude : magnitude;
}

struct ValueType {
  // The keys that a value can have, outside Domain::kBytes.
  Int128 lowest = -kHugeKey;
  Int128 highest = kHugeKey;
  int64_t tick_nanos = 1;  // The unit of a date, timestamp, time or duration.
  int32_t scale = 0;       // Of a decimal.
  ValueKind kind = ValueKind::kOther;
  Domain domain = Domain::kNone;

  // A decimal of 256 bits is ordered by a key of 32 bytes.
  bool is_wide_decimal() const { return kind == ValueKind::kExact && domain == Domain::kNone; }
  bool has_byte_keys() const { return domain == Domain::kBytes || is_wide_decimal(); }
};

// Looks through dictionary and extension types.
ValueType ValueTypeOf(const arrow::DataType& type);

// How many units of `to` make one unit of `from`. Unset if that is not a whole number that fits.
// REQUIRES: the two are comparable, and of Domain::kInteger.
std::optional<Int128> UnitRatio(const ValueType& from, const ValueType& to);

// The product, held within kHugeKey of zero. REQUIRES: factor > 0.
inline Int128 SaturatingProduct(Int128 value, Int128 factor) {
  Int128 product = 0;
  if (__builtin_mul_overflow(value, factor, &product)) return value < 0 ? -kHugeKey : kHugeKey;
  return std::clamp(product, -kHugeKey, kHugeKey);
}

// REQUIRES: divisor > 0.
constexpr Int128 FloorQuotient(Int128 value, Int128 divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr Int128 CeilQuotient(Int128 value, Int128 divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

}  // namespace skipstone::types
