// Keeps the functions that multiply text, such as `replace`, within the memory budget.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "runtime/thread_budget.h"

namespace skipstone::expr {

// The bytes that one call may still add to a batch of rows.
class TextRoom {
 public:
  TextRoom() {
    const runtime::MemoryBudget* const budget = runtime::BudgetOfThisThread();
    left_ = budget == nullptr ? kForConstants : std::max(kLeast, budget->limit());
  }

  bool Fits(double bytes) const { return bytes <= static_cast<double>(left_); }
  // False once too much has been taken.
  bool Take(int64_t bytes) { return (left_ -= bytes) >= 0; }
  Status status() const { return left_ >= 0 ? Status::OK() : Exceeded(); }

  static Status Exceeded() {
    return Status::CapacityError(
        "replacing, repeating or padding text would exceed the memory budget in one batch of rows");
  }

 private:
  // Even under a tiny budget, a batch has up to 65,536 rows.
  static constexpr int64_t kLeast = 64 << 20;
  // These are computed when a query is bound, which no budget governs.
  static constexpr int64_t kForConstants = 256 << 20;

  int64_t left_ = 0;
};

}  // namespace skipstone::expr
