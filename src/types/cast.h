// The one conversion of values from a type to another.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::types {

// What becomes of a value that the new type cannot hold as it is.
enum class CastPolicy : uint8_t {
  // It is an error, as far as Arrow's checks see. For the files of a directory, whose types
  // widen.h has found to fit, and for changes of layout.
  kExact,
  // It is an error, and so is a change of kind, as from text to a number. For data that is written.
  kStore,
  // The same for a value that a user spelled out. A string is read as the new type, a fraction
  // rounds to a float, and a timestamp may gain or lose its zone.
  kAssign,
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

// Looks through dictionaries and extension types. Only kExact and SQL's policies take nested types.
// But for kExact, infinite dates and timestamps stay infinite. A timestamp without a zone is in
// UTC.
Result<ArrayPtr> Cast(const ArrayPtr& values, const TypePtr& to, CastPolicy policy);
Result<std::shared_ptr<arrow::Array>> Cast(const arrow::Array& values, const TypePtr& to,
                                           CastPolicy policy);

}  // namespace skipstone::types
