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

// REQUIRES: the budgets outlive it.
class Allowance {
 public:
  // `what` completes "the memory budget is too small for".
  //
  // A scan takes what it finds free, and gives way when others charge the budget. Beside one, the
  // allowances of a query therefore name a `share`, and fail only when they have filled that.
  Allowance(runtime::MemoryBudget& budget, std::string what, runtime::MemoryBudget* share = nullptr)
      : budget_(&budget), share_(share), what_(std::move(what)) {}

  // One on the same terms, which holds nothing yet.
  Allowance Another() const { return {*budget_, what_, share_}; }

  int64_t bytes() const { return charge_.bytes(); }
  // Says how much is held from now on.
  Status Hold(int64_t bytes) {
    if (bytes == charge_.bytes()) return Status::OK();
    const int64_t more = bytes - charge_.bytes();
    if (more > 0 && !(share_ != nullptr ? share_ : budget_)->Fits(more)) {
      return OverBudget(what_, *budget_);
    }
    charge_ = {};
    share_charge_ = {};
    charge_ = runtime::Reservation(*budget_, bytes);
    if (share_ != nullptr) share_charge_ = runtime::Reservation(*share_, bytes);
    return Status::OK();
  }

 private:
  runtime::MemoryBudget* budget_;
  runtime::MemoryBudget* share_;
  std::string what_;
  runtime::Reservation charge_;
  runtime::Reservation share_charge_;
};

}  // namespace skipstone::ops
