#include "scan/loader/epoch_order.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "types/domain.h"

namespace skipstone::scan {

EpochOrder::EpochOrder(int64_t rows, const LoaderOptions& options, int64_t epoch)
    : rows_(rows), options_(options) {
  if (rows == 0) return;
  const int64_t step_rows = options.batch_size * options.world_size;
  batches_ = ((rows - 1) / step_rows) + 1;
  full_batches_ = batches_ - 1;
  // If the last step has no row for some rank, the step before it shares its own.
  const bool is_short = rows - (full_batches_ * step_rows) < options.world_size;
  if (is_short && full_batches_ > 0 && options.batch_size > 1) --full_batches_;

  // With narrower halves, some orders of a few rows would be likelier than others.
  constexpr int kLeastHalfBits = 4;
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(rows - 1)));
  half_bits_ = std::max(kLeastHalfBits, (bits + 1) / 2);
  uint64_t key = Scramble(options.seed) ^ static_cast<uint64_t>(epoch);
  for (uint64_t& each : keys_) each = key = Scramble(key);
}

int64_t EpochOrder::StartOf(int64_t turn) const {
  const int64_t full_turns = full_batches_ * options_.world_size;
  if (turn <= full_turns) return turn * options_.batch_size;
  const int64_t first = full_turns * options_.batch_size;
  const int64_t turns = (batches_ - full_batches_) * options_.world_size;
  const types::Int128 shared = types::Int128{rows_ - first} * (turn - full_turns);
  return first + static_cast<int64_t>((shared + turns - 1) / turns);
}

// A Feistel network permutes the numbers of twice half_bits_ bits. Applying it until the result is
// a row's number again permutes the rows.
int64_t EpochOrder::RowAt(int64_t place) const {
  const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
  auto value = static_cast<uint64_t>(place);
  do {
    uint64_t high = value >> half_bits_;
    uint64_t low = value & mask;
    for (const uint64_t key : keys_) high = std::exchange(low, high ^ (Scramble(low ^ key) & mask));
    value = (high << half_bits_) | low;
  } while (std::cmp_greater_equal(value, rows_));
  return static_cast<int64_t>(value);
}

void EpochOrder::AddRows(int64_t batch, std::vector<int64_t>& out) const {
  const int64_t turn = (batch * options_.world_size) + options_.rank;
  for (int64_t place = StartOf(turn), end = StartOf(turn + 1); place < end; ++place) {
    out.push_back(options_.shuffle ? RowAt(place) : place);
  }
}

}  // namespace skipstone::scan
