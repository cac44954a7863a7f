// Telling whether an expression depends on the time at which it was made.
#pragma once

#include "expr/bind.h"

namespace skipstone::expr {

// Undoes FixNow(), unless `tree` may read the clock.
void ForgetUnusedNow(const Expr& tree, Params& params);

}  // namespace skipstone::expr
