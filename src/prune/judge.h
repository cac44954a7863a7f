// The one evaluator: what evidence proves about a filter, at every level. Does no I/O.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "filter/bound_filter.h"
#include "prune/evidence.h"
#include "prune/row_selection.h"

namespace skipstone::prune {

enum class Verdict : uint8_t {
  kNone,  // No row matches: skip the zone.
  kSome,  // Not proven either way: read and filter. Always a correct answer.
  kAll,   // Every row matches: read without filtering.
};

// Parallel to BoundFilter::columns: for each column, what any number of sources know about the
// same zones. All of it holds at once. An empty list knows nothing.
using FilterEvidence = std::vector<std::vector<std::shared_ptr<const Evidence>>>;

// Evidence::may_contain is not asked about a zone whose bounds hold more of a test's keys than
// this.
constexpr int kMaxProbesPerZone = 1024;

// One verdict per zone on the AND of `conjuncts`. With no conjuncts, every verdict is kAll.
std::vector<Verdict> Judge(std::span<const filter::Conjunct> conjuncts,
                           const FilterEvidence& evidence, int64_t zones);

// One verdict per conjunct, on the one zone that `evidence` describes. Probes nothing.
std::vector<Verdict> JudgeEach(std::span<const filter::Conjunct> conjuncts,
                               const FilterEvidence& evidence);

// What `rows` makes of the run [begin, end).
Verdict VerdictOf(const RowSelection& rows, int64_t begin, int64_t end);

// Evidence about a column whose zones are runs of rows, such as its pages.
struct ZonedEvidence {
  int column = 0;                   // Into BoundFilter::columns. May appear more than once.
  std::vector<int64_t> first_rows;  // One per zone, from 0, strictly ascending.
  std::shared_ptr<const Evidence> evidence;
};

// Judges rows [0, rows) where each column has zones of its own, and returns those that may match.
RowSelection SelectRows(const filter::BoundFilter& filter, std::span<const ZonedEvidence> evidence,
                        int64_t rows);

}  // namespace skipstone::prune
