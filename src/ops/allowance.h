// Memory that a query or a graph cannot do without, so that running out of budget is an error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "runtime/memory_budget.h"

namespace skipstone::ops {

inline Status OverBudget(std::string_view what, const runtime::MemoryBudget& budget) {
  return Error(ErrorKind::kOther, "the memory budget of ", budget.limit(),
               " bytes is too small for ", what,
               "; ask for less, or use a context with more memory");
}

// REQUIRES: the budget outlives it.
class Allowance {
 public:
  // `what` completes "the memory budget is too small for".
  Allowance(runtime::MemoryBudget& budget, std::string what)
      : budget_(&budget), what_(std::move(what)) {}

  int64_t bytes() const { return charge_.bytes(); }
  // Says how much is held from now on.
  Status Hold(int64_t bytes) {
    if (bytes == charge_.bytes()) return Status::OK();
    if (bytes > charge_.bytes() && !budget_->Fits(bytes - charge_.bytes())) {
      return OverBudget(what_, *budget_);
    }
    charge_ = runtime::Reservation();
    charge_ = runtime::Reservation(*budget_, bytes);
    return Status::OK();
  }

 private:
  runtime::MemoryBudget* budget_;
  std::string what_;
  runtime::Reservation charge_;
};

}  // namespace skipstone::ops
