// Which rows make up each batch of an epoch. Saved states rely on it: see
// docs/internals/formats.md.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "skipstone/loader_options.h"

namespace skipstone::scan {

// Every bit of the result depends on every bit of `value`. No two values give the same.
constexpr uint64_t Scramble(uint64_t value) {
  value += 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

// Any place of the order is computed by itself, so no list of the rows is kept, and a rank pays
// only for its own.
class EpochOrder {
 public:
  // REQUIRES: the options are in range.
  EpochOrder(int64_t rows, const LoaderOptions& options, int64_t epoch);

  int64_t num_batches() const { return batches_; }
  // Appends the numbers of the rows in the rank's `batch`.
  void AddRows(int64_t batch, std::vector<int64_t>& out) const;

 private:
  // The place at which a batch starts. All ranks' first batches are numbered first, and so on.
  int64_t StartOf(int64_t turn) const;
  int64_t RowAt(int64_t place) const;

  int64_t rows_;
  LoaderOptions options_;
  int64_t batches_ = 0;
  int64_t full_batches_ = 0;  // The others share the remaining rows evenly.
  int half_bits_ = 0;
  std::array<uint64_t, 8> keys_{};
};

}  // namespace skipstone::scan
