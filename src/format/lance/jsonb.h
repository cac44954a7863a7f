// Lance stores a JSON column in the binary form of Rust's `jsonb` crate.
#pragma once

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::lance {

// The text that Lance gives for each of `documents`. REQUIRES: `type` is stored as utf8.
Result<ArrayPtr> JsonbToText(const arrow::ArrayData& documents, const TypePtr& type);

}  // namespace skipstone::lance
