// Lance's B-trees and bitmap indexes, which both list the rows that have each value.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "filter/bound_filter.h"
#include "sources/lance/index_segment.h"

namespace skipstone::lance {

// One segment. Immutable.
class ValueIndex {
 public:
  // Null if it covers nothing. REQUIRES: `segment` outlives the result.
  static Result<std::shared_ptr<const ValueIndex>> Load(const IndexSegment& segment,
                                                        const expr::ColumnPath& column,
                                                        const FragmentList& fragments,
                                                        Operation& operation);
  virtual ~ValueIndex() = default;

  using Found = Result<std::optional<std::vector<int64_t>>>;
  // The rows that pass `conjunct`, in any order. Some may be deleted, or in fragments that it does
  // not cover. Unset if they are so many that reading the column costs less.
  // REQUIRES: the conjunct reads only the column.
  virtual Found Find(const filter::Conjunct& conjunct, Operation& operation) const = 0;

  const IndexSegment* segment = nullptr;
  std::vector<int64_t> fragments;  // Those that it covers, as ascending indices.
  bool holds_addresses = true;     // Otherwise rows are given by their stable ids.
};

}  // namespace skipstone::lance
