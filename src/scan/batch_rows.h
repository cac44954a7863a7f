// The rows of one batch: cutting them from a selection, and narrowing them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/rows.h"
#include "prune/row_selection.h"

namespace skipstone::scan {

// Owns what its Rows point to.
class BatchRows {
 public:
  const Rows& rows() const { return rows_; }

  // Becomes the next rows of `ranges`, at most `max_rows`, all matched or all not, and moves
  // `ranges` and `next_row` past them.
  // REQUIRES: `ranges` is not empty, and max_rows >= 1.
  void CutFrom(std::span<const prune::RowRange>& ranges, int64_t& next_row, int64_t max_rows);

  // Keeps the rows whose byte in `mask` is 1, and returns where they stood among the rows before.
  // The result is valid until the next call.
  Rows Keep(std::span<const uint8_t> mask);

 private:
  Rows rows_;
  std::vector<uint32_t> offsets_;
  std::vector<uint32_t> kept_;
};

}  // namespace skipstone::scan
