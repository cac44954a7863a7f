// Lance's zone maps and Bloom filters, which both cut each fragment into runs of rows.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "prune/judge.h"
#include "sources/lance/index_segment.h"

namespace skipstone::lance {

struct ZoneSegment;

// All the segments of one kind on one column. Immutable.
class ZoneIndex {
 public:
  // A segment that cannot be read covers nothing. REQUIRES: the segments outlive the result.
  static Result<std::shared_ptr<const ZoneIndex>> Load(
      std::span<const IndexSegment* const> segments, const expr::ColumnPath& column,
      const FragmentList& fragments, Operation& operation);

  bool Covers(int64_t fragment) const { return !of_fragment_[fragment].empty(); }
  // One zone per fragment. Null if none is covered. As for the next, Bloom filters are read as they
  // are asked, by one thread at a time, and while `operation` lasts.
  std::shared_ptr<const prune::Evidence> FileEvidence(Operation& operation) const;
  // Adds what each segment says about the rows of a fragment, as about the filter's `column`.
  void AddZones(int64_t fragment, int column, Operation& operation,
                std::vector<prune::ZonedEvidence>& out) const;

  // What one segment has on one fragment.
  struct Zones {
    static constexpr int64_t kUnknown = -1;

    std::shared_ptr<const ZoneSegment> segment;
    std::vector<int64_t> entries;     // Rows of the segment's file, or kUnknown.
    std::vector<int64_t> first_rows;  // One for each. Empty if only their union is known to hold.
  };

 private:
  void Summarize(types::Domain domain);

  std::vector<std::vector<Zones>> of_fragment_;
  bool is_bloom_ = false;
  std::shared_ptr<const prune::Evidence> of_files_;
};

}  // namespace skipstone::lance
