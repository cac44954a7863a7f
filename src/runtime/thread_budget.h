// The memory budget, for code that is given no operation.
#pragma once

#include "runtime/memory_budget.h"

namespace skipstone::runtime {

// That of the operation which this thread is working for, or null.
const MemoryBudget* BudgetOfThisThread();

}  // namespace skipstone::runtime
