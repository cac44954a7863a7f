// A list of 64-bit numbers that takes half the memory when all of them fit 32 bits.
#pragma once

#include <cstdint>
#include <vector>

namespace skipstone::scan {

// Threads may set different places at once.
class CompactNumbers {
 public:
  CompactNumbers() = default;
  // So many zeros. REQUIRES: no number above `largest` will be set.
  CompactNumbers(int64_t size, uint64_t largest)
      : low_(size), high_(largest > UINT32_MAX ? size : 0) {}

  bool empty() const { return low_.empty(); }
  int64_t memory_bytes() const {
    return (std::ssize(low_) + std::ssize(high_)) * int64_t{sizeof(uint32_t)};
  }

  uint64_t operator[](uint64_t i) const {
    return low_[i] | (high_.empty() ? 0 : uint64_t{high_[i]} << 32);
  }
  void Set(uint64_t i, uint64_t number) {
    low_[i] = static_cast<uint32_t>(number);
    if (!high_.empty()) high_[i] = static_cast<uint32_t>(number >> 32);
  }

 private:
  std::vector<uint32_t> low_;
  std::vector<uint32_t> high_;
};

}  // namespace skipstone::scan
