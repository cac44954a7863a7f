// The VARIANT type: a struct of `metadata`, `value` and, if it is shredded, `typed_value`. Each
// file chooses for itself which parts of the values it moves there.
#pragma once

#include <arrow/type_fwd.h>

#include "types/arrays.h"

namespace skipstone::format {

// These go by the shape, since Arrow's types drop the annotation and early writers left it out.
bool IsVariant(const arrow::DataType& type);
bool IsShreddedVariant(const arrow::DataType& type);
// Whether both are variants, and they would store a value in different parts or types.
bool DifferInShredding(const arrow::DataType& left, const arrow::DataType& right);

// struct<metadata, value>
TypePtr WholeVariantType();

// The same values as WholeVariantType(). REQUIRES: IsShreddedVariant(*shredded->type)
Result<ArrayPtr> Unshred(const ArrayPtr& shredded);

}  // namespace skipstone::format
