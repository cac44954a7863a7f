// Casts a column for a host, from any form in which it was read.
#pragma once

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::hosts {

// Either side may be a dictionary. Only nanoseconds may be lost, by rounding towards zero.
Result<ArrayPtr> CastColumn(ArrayPtr column, const TypePtr& type);

}  // namespace skipstone::hosts
