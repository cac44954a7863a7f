// The one conversion of values from a type to another.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::types {

// What becomes of a value that the new type cannot hold as it is.
enum class CastPolicy : uint8_t {
  // It is an error. For what is written, and for the files of a directory.
  kExact,
  // As DuckDB reads a lake's file: a number rounds to the nearest float, and a timestamp is cut
  // toward 1970. Any other change is an error.
  kPromote,
  // SQL's CAST, as in DuckDB: it is rounded, and is an error only if it is out of range, or is text
  // that spells no such value.
  kSql,
  // SQL's TRY_CAST: the same, with null in place of the error.
  kSqlOrNull,
};

// Whether SQL can cast at least some values of `from`.
bool CanCast(const arrow::DataType& from, const arrow::DataType& to);

// Looks through dictionaries and extension types. Infinite dates and timestamps stay infinite, and
// a timestamp without a zone is in UTC. The error names the value and the type.
Result<ArrayPtr> Cast(const ArrayPtr& values, const TypePtr& to, CastPolicy policy);

}  // namespace skipstone::types
