// A Lance table's row ids: addresses, or else stable ids that the manifest lists.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/memo.h"
#include "sources/lance/fragment_list.h"
#include "table/table_state.h"

namespace skipstone::lance {

// Knows `rowid` and `filename` from the manifest alone. Thread-safe.
class RowIds final : public table::EvidenceSource, public table::RowLocator {
 public:
  // REQUIRES: `fragments` outlives this.
  explicit RowIds(const FragmentList& fragments) : fragments_(fragments) {}

  std::string evidence_name() const override { return "manifest"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(const filter::ColumnPath& column,
                                                              std::span<const int64_t> undecided,
                                                              Operation& operation) const override;
  Result<std::vector<table::RowAddress>> Locate(std::span<const int64_t> row_ids,
                                                Operation& operation) const override;

 private:
  // A zone for each fragment, with a part for each segment of its ids.
  Result<std::shared_ptr<const prune::Evidence>> Bounds() const;
  // The ids [first, end) of those that are looked for may be in the fragment.
  struct Search {
    int64_t fragment = 0;
    size_t first = 0;
    size_t end = 0;
  };
  Result<std::vector<Search>> PlanSearches(std::span<const int64_t> row_ids) const;
  // Those of `row_ids` that a live row of the fragment has.
  Result<std::vector<FoundId>> LocateIn(int64_t fragment, std::span<const int64_t> row_ids,
                                        Operation& operation) const;

  const FragmentList& fragments_;
  Memo<prune::Evidence> bounds_;
  Memo<prune::Evidence> names_;
};

}  // namespace skipstone::lance
