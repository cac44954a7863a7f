// DISTINCT inside an aggregate.
#pragma once

#include <memory>

#include "ops/accumulator.h"

namespace skipstone::ops {

// Keeps each pair of a group and a value once, and at the end gives them to `inner`. If `packed`,
// only the low 32 bits of a value count, and it shares one word with its group.
std::unique_ptr<Accumulator> MakeDistinct(TypePtr argument, Allowance allowance,
                                          std::unique_ptr<Accumulator> inner, bool packed);

}  // namespace skipstone::ops
