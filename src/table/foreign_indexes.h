// Indexes that another program keeps with a table, as Lance does.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "prune/row_selection.h"
#include "skipstone/index.h"
#include "table/table_state.h"

namespace skipstone::table {

inline constexpr std::array kEvidenceKinds = {IndexKind::kZoneMap, IndexKind::kBloom,
                                              IndexKind::kBTree, IndexKind::kBitmap};

// An index that cannot be read costs only its own evidence, so the only error here is a
// cancellation. Thread-safe, also across fork().
class ForeignIndexes {
 public:
  virtual ~ForeignIndexes() = default;

  // Cheapest first. The first gives bounds.
  virtual std::vector<const EvidenceSource*> evidence() const = 0;
  // The rows of a file that may match. Unset if no index says anything about them.
  virtual Result<std::optional<prune::RowSelection>> SelectRows(const filter::BoundFilter& filter,
                                                                int64_t file,
                                                                Operation& operation) const = 0;
  // For each file, whether an index of this kind covers it. Empty if the column has no such index.
  virtual Result<std::vector<bool>> Coverage(IndexKind kind, const filter::ColumnPath& column,
                                             Operation& operation) const = 0;
  // Those that have an index.
  virtual std::vector<filter::ColumnPath> columns() const = 0;
};

}  // namespace skipstone::table
