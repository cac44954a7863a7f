// The VARIANT type: a struct of `metadata`, `value` and, if it is shredded, `typed_value`. Each
// file chooses for itself which parts of the values it moves there.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "types/arrays.h"

namespace skipstone::format {

// These go by the shape, since Arrow's types drop the annotation and early writers left it out.
bool IsVariant(const arrow::DataType& type);
bool IsShreddedVariant(const arrow::DataType& type);
// Whether both are variants, and they would store a value in different parts or types.
bool DifferInShredding(const arrow::DataType& left, const arrow::DataType& right);

// REQUIRES: IsVariant(*variants->type)
ArrayPtr MetadataOf(const ArrayPtr& variants);

// `parts` is a struct with a `value`, a `typed_value` or both: a variant, or a shredded field of
// one. Puts each row together, and gives it with the names of its metadata. A missing one is empty.
// `metadata` may be null unless NeedsMetadata(parts).
using VariantVisitor = std::function<Status(int64_t row, std::span<const std::string_view> names,
                                            std::string_view value)>;
Status ForEachVariant(const ArrayPtr& metadata, const ArrayPtr& parts, const VariantVisitor& visit);
bool NeedsMetadata(const ArrayPtr& parts);

// struct<metadata, value>
TypePtr WholeVariantType();

// The same values as WholeVariantType(). REQUIRES: IsShreddedVariant(*shredded->type)
Result<ArrayPtr> Unshred(const ArrayPtr& shredded);

}  // namespace skipstone::format
