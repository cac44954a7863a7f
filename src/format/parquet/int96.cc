#include "format/parquet/int96.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <parquet/types.h>

#include <array>

#include "base/bytes.h"
#include "format/parquet/thrift_writer.h"
#include "io/file.h"

namespace skipstone::parquet {
namespace {

constexpr types::Int128 kJulianNanosecondsAt1970 =
    types::Int128{::parquet::kJulianToUnixEpochDays} * ::parquet::kNanosecondsPerDay;

bool FitsInt64(types::Int128 value) { return value == static_cast<int64_t>(value); }

const uint8_t* Int96At(const arrow::ArrayData& stored, int64_t row) {
  return stored.buffers[1]->data() + ((stored.offset + row) * kInt96Bytes);
}

// What a required field has in the rows where a struct around it is null.
bool IsInt96Filler(const uint8_t* stored) {
  return Load<uint64_t>(stored) == 0 && Load<uint32_t>(stored + 8) == 0;
}

template <int64_t kTickNanoseconds>
Status ConvertInt96(const arrow::ArrayData& stored, bool nullable, int64_t* out) {
  const uint8_t* const validity = stored.GetValues<uint8_t>(0, 0);
  for (int64_t row = 0; row < stored.length; ++row) {
    const uint8_t* const value = Int96At(stored, row);
    out[row] = 0;
    if (validity != nullptr && !arrow::bit_util::GetBit(validity, stored.offset + row)) continue;
    const auto in_day = Load<int64_t>(value);
    if (in_day % kTickNanoseconds != 0) {
      return Status::Invalid("an INT96 timestamp has digits below that unit");
    }
    const int64_t days = Load<int32_t>(value + 8) - int64_t{::parquet::kJulianToUnixEpochDays};
    types::Int128 ticks =
        (types::Int128{days} * (::parquet::kNanosecondsPerDay / kTickNanoseconds)) +
        (in_day / kTickNanoseconds);
    if (!FitsInt64(ticks)) {
      if (!nullable && IsInt96Filler(value)) continue;
      ticks = Int96Nanoseconds(value) / kTickNanoseconds;
    }
    if (!FitsInt64(ticks)) {
      constexpr int64_t kDaysIn400Years = 146'097;
      return Status::Invalid("an INT96 timestamp near the year ",
                             1970 + (days * 400 / kDaysIn400Years), " is out of that unit's range");
    }
    out[row] = static_cast<int64_t>(ticks);
  }
  return Status::OK();
}

void CopyElementWithInt96AsBytes(ThriftReader& in, std::string& out) {
  constexpr int kType = 1;
  constexpr int kTypeLength = 2;
  bool is_int96 = false;
  CopyStruct(in, out, [&](int id, ThriftType type, StructWriter& writer) {
    if (id == kTypeLength && is_int96) in.Skip(type);
    if (id != kType || !IsInteger(type)) return id == kTypeLength && is_int96;
    const int64_t physical = in.Int(type);
    is_int96 = physical == ::parquet::Type::INT96;
    writer.Int(id, type, is_int96 ? int64_t{::parquet::Type::FIXED_LEN_BYTE_ARRAY} : physical);
    if (is_int96) writer.Int(kTypeLength, ThriftType::kI32, kInt96Bytes);
    return true;
  });
}

}  // namespace

types::Int128 Int96Nanoseconds(const void* stored) {
  const auto day = Load<int32_t>(static_cast<const uint8_t*>(stored) + 8);
  const types::Int128 julian =
      (types::Int128{day} * ::parquet::kNanosecondsPerDay) + Load<int64_t>(stored);
  const types::Int128 nanoseconds = julian - kJulianNanosecondsAt1970;
  // Spark counts Julian microseconds in 64 bits, which wrap in the last 6,000 years of its range.
  constexpr types::Int128 kLeast = types::Int128{INT64_MIN} * 1000;
  return nanoseconds < kLeast && julian >= kLeast ? nanoseconds - (2 * kLeast) : nanoseconds;
}

Result<ArrayPtr> Int96ToTimestamps(const arrow::ArrayData& stored, arrow::TimeUnit::type unit,
                                   bool nullable) {
  constexpr std::array kByUnit = {ConvertInt96<1'000'000'000>, ConvertInt96<1'000'000>,
                                  ConvertInt96<1000>, ConvertInt96<1>};
  ARROW_ASSIGN_OR_RAISE(
      auto ticks, io::AllocatePadded((stored.offset + stored.length) * int64_t{sizeof(int64_t)}));
  ARROW_RETURN_NOT_OK(
      kByUnit[unit](stored, nullable, ticks->mutable_data_as<int64_t>() + stored.offset));
  return arrow::ArrayData::Make(arrow::timestamp(unit), stored.length,
                                {stored.buffers[0], std::move(ticks)}, stored.null_count,
                                stored.offset);
}

bool HasInt96BelowMicroseconds(const arrow::ArrayData& stored) {
  for (int64_t row = 0; row < stored.length; ++row) {
    if (Load<int64_t>(Int96At(stored, row)) % 1000 != 0 && stored.IsValid(row)) return true;
  }
  return false;
}

bool HasInt96BeyondNanoseconds(const arrow::ArrayData& stored) {
  for (int64_t row = 0; row < stored.length; ++row) {
    const uint8_t* const value = Int96At(stored, row);
    if (!FitsInt64(Int96Nanoseconds(value)) && !IsInt96Filler(value) && stored.IsValid(row)) {
      return true;
    }
  }
  return false;
}

std::string WithInt96AsBytes(std::string_view footer) {
  constexpr int kSchema = 2;
  ThriftReader in(footer);
  std::string out;
  CopyStruct(in, out, [&](int id, ThriftType type, StructWriter& writer) {
    if (id != kSchema) return false;
    std::string elements;
    const int64_t count =
        in.List(type, [&](ThriftType) { CopyElementWithInt96AsBytes(in, elements); });
    writer.Structs(id, count, elements);
    return true;
  });
  return out;
}

}  // namespace skipstone::parquet
