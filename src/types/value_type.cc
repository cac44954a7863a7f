#include "types/value_type.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>

#include <array>

namespace skipstone::types {
namespace {

template <typename Stored>
ValueType Integers(ValueKind kind, int64_t tick_nanos = 1) {
  return {.lowest = std::numeric_limits<Stored>::min(),
          .highest = std::numeric_limits<Stored>::max(),
          .tick_nanos = tick_nanos,
          .kind = kind,
          .domain = Domain::kInteger};
}

ValueType Floats(ValueKind kind) {
  return {.lowest = -kInfinityKey, .highest = kNaNKey, .kind = kind, .domain = Domain::kFloat};
}

ValueType Decimals(const arrow::DataType& storage, ValueType type) {
  type.scale = static_cast<const arrow::DecimalType&>(storage).scale();
  return type;
}

template <typename Type>
int64_t TickOf(const arrow::DataType& storage) {
  constexpr std::array<int64_t, 4> kNanos = {kNanosPerSecond, 1'000'000, 1'000, 1};
  return kNanos[static_cast<const Type&>(storage).unit()];
}

bool IsUuid(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DICTIONARY) {
    return IsUuid(*static_cast<const arrow::DictionaryType&>(type).value_type());
  }
  return type.id() == arrow::Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.uuid";
}

}  // namespace

bool AreComparable(ValueKind a, ValueKind b) {
  using enum ValueKind;
  if (a == kNull || b == kNull) return true;
  if (a == kOther || b == kOther) return false;
  if (a == kBlob) return b == kBlob || b == kString || b == kUuid;
  if (b == kBlob) return a == kString || a == kUuid;
  return a == b || (IsNumeric(a) && IsNumeric(b)) || (IsInstant(a) && IsInstant(b));
}

std::string_view NameOf(ValueKind kind) {
  constexpr std::array<std::string_view, 14> kNames = {"null",          "a boolean",
                                                       "a number",      "a number",
                                                       "a number",      "a date",
                                                       "a timestamp",   "a timestamp",
                                                       "a time of day", "an interval",
                                                       "a string",      "a blob",
                                                       "a UUID",        "a value without an order"};
  return kNames[static_cast<size_t>(kind)];
}

ValueType ValueTypeOf(const arrow::DataType& type) {
  using enum ValueKind;
  using arrow::Type;
  const arrow::DataType& storage = StorageOf(type);
  switch (storage.id()) {
    case Type::NA:
      return {.kind = kNull};
    case Type::BOOL:
      return Integers<bool>(kBoolean);
    case Type::INT8:
      return Integers<int8_t>(kExact);
    case Type::INT16:
      return Integers<int16_t>(kExact);
    case Type::INT32:
      return Integers<int32_t>(kExact);
    case Type::INT64:
      return Integers<int64_t>(kExact);
    case Type::UINT8:
      return Integers<uint8_t>(kExact);
    case Type::UINT16:
      return Integers<uint16_t>(kExact);
    case Type::UINT32:
      return Integers<uint32_t>(kExact);
    case Type::UINT64:
      return Integers<uint64_t>(kExact);
    case Type::HALF_FLOAT:
    case Type::FLOAT:
      return Floats(kFloat);
    case Type::DOUBLE:
      return Floats(kDouble);
    case Type::DECIMAL32:
      return Decimals(storage, Integers<int32_t>(kExact));
    case Type::DECIMAL64:
      return Decimals(storage, Integers<int64_t>(kExact));
    case Type::DECIMAL128:
      return Decimals(storage, {.kind = kExact, .domain = Domain::kInteger});
    case Type::DECIMAL256:
      return Decimals(storage, {.kind = kExact});
    case Type::DATE32:
      return Integers<int32_t>(kDate, kNanosPerDay);
    case Type::DATE64:
      return Integers<int64_t>(kDate, 1'000'000);
    case Type::TIME32:
      return Integers<int32_t>(kTime, TickOf<arrow::TimeType>(storage));
    case Type::TIME64:
      return Integers<int64_t>(kTime, TickOf<arrow::TimeType>(storage));
    case Type::DURATION:
      return Integers<int64_t>(kDuration, TickOf<arrow::DurationType>(storage));
    case Type::TIMESTAMP: {
      const bool naive = static_cast<const arrow::TimestampType&>(storage).timezone().empty();
      return Integers<int64_t>(naive ? kTimestamp : kTimestampTz,
                               TickOf<arrow::TimestampType>(storage));
    }
    case Type::STRING:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return {.kind = kString, .domain = Domain::kBytes};
    case Type::BINARY:
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY:
      return {.kind = IsUuid(type) ? kUuid : kBlob, .domain = Domain::kBytes};
    default:
      return {};
  }
}

std::optional<Int128> UnitRatio(const ValueType& from, const ValueType& to) {
  const int64_t digits = int64_t{to.scale} - from.scale;
  if (digits < 0 || digits > 38 || from.tick_nanos < to.tick_nanos) return std::nullopt;
  Int128 ratio = from.tick_nanos / to.tick_nanos;
  for (int64_t i = 0; i < digits; ++i) ratio *= 10;
  return ratio;
}

}  // namespace skipstone::types
