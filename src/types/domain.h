// The three ordered sets in which filters and evidence hold values.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string_view>
#include <variant>

namespace skipstone::types {

using Int128 = __int128;

enum class Domain : uint8_t {
  // Booleans, integers, dates, times, timestamps, durations and decimals of up to 128 bits, as
  // the integer that Arrow stores: ticks of the type's unit, or the unscaled decimal.
  kInteger,
  kFloat,  // Floats of every width, as doubles. The two zeros are equal.
  kBytes,  // Strings, binaries and UUIDs, in unsigned byte order.
  kNone,   // Evidence can tell only whether such a column is null.
};

// Looks through dictionary and extension types.
Domain DomainOf(const arrow::DataType& type);

// `type` without its dictionary encoding or extension wrapper.
const arrow::DataType& StorageOf(const arrow::DataType& type);

// A value of a domain. The alternatives are in the order of Domain.
using ValueView = std::variant<Int128, double, std::string_view>;

}  // namespace skipstone::types
