// The account of the memory that caches and running scans hold.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace skipstone::runtime {

// Only counts: those who charge it ask Fits() first, and wait or do less when the answer is no.
// A charge beyond the limit is allowed, because every scan must be able to make one batch.
class MemoryBudget {
 public:
  explicit MemoryBudget(int64_t limit) : limit_(limit) {}

  int64_t limit() const { return limit_; }
  int64_t used() const { return used_; }
  int64_t peak() const { return peak_; }
  bool Fits(int64_t bytes) const { return bytes <= limit_ - used_; }

  // A negative amount gives memory back.
  void Charge(int64_t bytes) {
    const int64_t now = used_ += bytes;
    int64_t peak = peak_;
    while (now > peak && !peak_.compare_exchange_weak(peak, now)) {
    }
  }

 private:
  int64_t limit_;
  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> peak_ = 0;
};

// A charge that ends with this object. REQUIRES: the budget outlives it.
class Reservation {
 public:
  Reservation() = default;
  Reservation(MemoryBudget& budget, int64_t bytes) : budget_(&budget), bytes_(bytes) {
    budget.Charge(bytes);
  }
  Reservation(Reservation&& other) noexcept { *this = std::move(other); }
  Reservation& operator=(Reservation&& other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Reservation() {
    if (budget_ != nullptr) budget_->Charge(-bytes_);
  }

  int64_t bytes() const { return bytes_; }
  // Becomes a charge of `bytes`, without ever counting both the old amount and the new.
  void Reset(MemoryBudget& budget, int64_t bytes) {
    *this = Reservation();
    *this = Reservation(budget, bytes);
  }

 private:
  MemoryBudget* budget_ = nullptr;
  int64_t bytes_ = 0;
};

}  // namespace skipstone::runtime
