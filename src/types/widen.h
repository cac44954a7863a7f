// Which types hold every value of which others.
#pragma once

#include <arrow/type_fwd.h>

#include "types/arrays.h"

namespace skipstone::types {

// Whether a cast keeps every value as it is. The one exception is an instant too distant for a
// finer unit, on which the cast fails. REQUIRES: neither type nests.
bool CanWiden(const arrow::DataType& from, const arrow::DataType& to);
// Whether a cast is worth trying, which fails on any value that it would change. pandas stores an
// integer column as floats in each file where it has a gap. REQUIRES: neither type nests.
bool CanTryCast(const arrow::DataType& from, const arrow::DataType& to);

// Any of Arrow's list types, but not a map.
bool IsList(const arrow::DataType& type);
// A list type of the same kind as `list`, with other elements.
TypePtr WithElement(const arrow::DataType& list, const std::shared_ptr<arrow::Field>& element);

// The fields of both, matched by name, each with a type that both convert to. A field that one
// side lacks becomes nullable. The error names the field and the two types.
Result<arrow::FieldVector> JoinFields(const arrow::FieldVector& left,
                                      const arrow::FieldVector& right);

// Whether `type`, or a part of it, is the null type, which writers give to what has no values.
bool HasNullType(const arrow::DataType& type);
// `fields`, with each null type replaced by the type that `others` have in its place.
arrow::FieldVector FillNullTypes(arrow::FieldVector fields, const arrow::FieldVector& others);

// `fields`, with all of them and of their parts nullable that can be.
arrow::FieldVector AllowNulls(arrow::FieldVector fields);

}  // namespace skipstone::types
