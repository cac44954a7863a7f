// Which outcomes a leaf of a filter can have in each of some zones.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "filter/node.h"
#include "prune/zone_facts.h"

namespace skipstone::prune {

// What to do where Evidence::may_contain could rule an outcome out.
enum class Probing : uint8_t {
  kOff,
  kPretendMiss,  // Finds the most that asking could prove, without asking.
  kAsk,
};

struct ZoneBatch {
  std::span<const ZoneSource> SourcesOf(const filter::BoundColumn& column) const {
    if (column.index >= std::ssize(sources)) return {};
    return sources[column.index];
  }

  std::span<const std::vector<ZoneSource>> sources;  // Parallel to BoundFilter::columns.
  int64_t first_zone = 0;
  Probing probing = Probing::kOff;
};

// Each sets out[i] for the zone batch.first_zone + i. No set is empty.
void LeafOutcomes(const filter::ValueTest& test, const ZoneBatch& batch,
                  std::span<filter::OutcomeSet> out);
void LeafOutcomes(const filter::LikeTest& like, const ZoneBatch& batch,
                  std::span<filter::OutcomeSet> out);
void LeafOutcomes(const filter::ColumnComparison& comparison, const ZoneBatch& batch,
                  std::span<filter::OutcomeSet> out);
void LeafOutcomes(const filter::ExprTest& test, const ZoneBatch& batch,
                  std::span<filter::OutcomeSet> out);

}  // namespace skipstone::prune
