// Variants as JSON, spelled as DuckDB casts them: what JSON has no type for becomes a string.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::format {

// The JSON of one variant, whose value follows its metadata.
Result<std::string> VariantAsJson(std::string_view bytes);

// An array of `type`, which is JSON. With `null_is_missing`, a variant that is JSON's null is
// SQL's. REQUIRES: IsVariant(*variants->type)
Result<ArrayPtr> VariantsAsJson(const ArrayPtr& variants, const TypePtr& type,
                                bool null_is_missing);

// What `->>` finds under `keys`. The arrays are as for ForEachVariant().
Result<ArrayPtr> TextInVariants(const ArrayPtr& metadata, const ArrayPtr& parts,
                                std::span<const std::string> keys);

}  // namespace skipstone::format
