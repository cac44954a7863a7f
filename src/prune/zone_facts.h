// What all the sources for one column say about one zone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "prune/evidence.h"
#include "types/value_type.h"

namespace skipstone::prune {

// Evidence, and how the zones being judged map to its own.
struct ZoneSource {
  int64_t OwnZone(int64_t zone) const { return own_zones == nullptr ? zone : own_zones[zone]; }

  const Evidence* evidence = nullptr;
  const int64_t* own_zones = nullptr;  // Null if they are the same.
};

// View is std::string_view for Domain::kBytes. For the others it is Int128, which holds keys.
template <typename View>
struct ZoneFacts {
  static constexpr bool kIsBytes = std::is_same_v<View, std::string_view>;

  // What the type alone says. It always gives a min, and for integers and floats a max.
  explicit ZoneFacts(const types::ValueType& type) {
    if (type.domain != types::Domain::kFloat) facts = Evidence::kNoNaNs;
    if constexpr (!kIsBytes) {
      min = type.lowest;
      max = type.domain == types::Domain::kFloat ? types::kInfinityKey : type.highest;
      facts |= Evidence::kHasMax;
      // A file may store years that nanoseconds cannot hold, as an INT96 does. Reading refuses
      // them, so the type's range must not settle a filter in its place.
      if (types::IsInstant(type.kind) && type.tick_nanos == 1) {
        min = -types::kHugeKey;
        max = types::kHugeKey;
      }
    }
  }

  // Adds what one entry of `evidence` says.
  void Narrow(const Evidence& evidence, int64_t entry) {
    uint8_t added = evidence.facts[entry];
    if (evidence.domain == types::Domain::kNone) added &= ~(Evidence::kHasMin | Evidence::kHasMax);
    if ((added & Evidence::kHasMin) != 0) min = std::max(min, Bound(evidence, entry, false));
    if ((added & Evidence::kHasMax) != 0) {
      const View bound = Bound(evidence, entry, true);
      max = has_max() ? std::min(max, bound) : bound;
    }
    facts |= added;
  }

  // Keeps only what also holds of the rows that `other` describes.
  void Widen(const ZoneFacts& other) {
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    facts &= other.facts;
  }

  bool has_max() const { return (facts & Evidence::kHasMax) != 0; }
  bool may_be_null() const { return (facts & Evidence::kNoNulls) == 0; }
  bool may_be_nan() const { return (facts & Evidence::kNoNaNs) == 0; }
  bool may_be_ordinary() const { return (facts & Evidence::kNoOrdinary) == 0; }
  // Bounds that cross come from a faulty source, so they prove nothing.
  bool has_sound_bounds() const { return !has_max() || min <= max; }

  View min{};
  View max{};
  uint8_t facts = 0;

 private:
  static View Bound(const Evidence& evidence, int64_t entry, bool upper) {
    const auto of = [&](const auto& bounds) -> const auto& {
      return (upper ? bounds.max : bounds.min)[entry];
    };
    if constexpr (kIsBytes) {
      return of(evidence.bytes);
    } else {
      return evidence.domain == types::Domain::kFloat ? types::FloatKey(of(evidence.floats))
                                                      : of(evidence.integers);
    }
  }
};

// All that the sources without parts say about `zone`.
template <typename View>
ZoneFacts<View> WholeZoneFacts(const types::ValueType& type, std::span<const ZoneSource> sources,
                               int64_t zone) {
  ZoneFacts<View> known(type);
  for (const ZoneSource& source : sources) {
    if (source.evidence->domain == type.domain && source.evidence->first_part.empty()) {
      known.Narrow(*source.evidence, source.OwnZone(zone));
    }
  }
  return known;
}

// The same, narrowed by what each other source says of all the zone's parts alike.
template <typename View>
ZoneFacts<View> EnclosingFacts(const types::ValueType& type, std::span<const ZoneSource> sources,
                               int64_t zone) {
  ZoneFacts<View> known = WholeZoneFacts<View>(type, sources, zone);
  for (const ZoneSource& source : sources) {
    const Evidence& evidence = *source.evidence;
    if (evidence.first_part.empty() || evidence.domain != type.domain) continue;
    const ZoneFacts<View> before = known;
    const int64_t own = source.OwnZone(zone);
    known.Narrow(evidence, evidence.first_part[own]);
    for (int64_t part = evidence.first_part[own] + 1; part < evidence.first_part[own + 1]; ++part) {
      ZoneFacts<View> in_part = before;
      in_part.Narrow(evidence, part);
      known.Widen(in_part);
    }
  }
  return known;
}

// `possible` maps facts to a set of bits, each of which says that something may occur. Returns the
// bits that every source allows. A source with parts allows what any of the zone's parts does.
template <typename View, typename Possible>
uint8_t PossibleInZone(const ZoneFacts<View>& whole, types::Domain domain,
                       std::span<const ZoneSource> sources, int64_t zone,
                       const Possible& possible) {
  uint8_t allowed = possible(whole);
  for (const ZoneSource& source : sources) {
    const Evidence& evidence = *source.evidence;
    if (evidence.first_part.empty() || evidence.domain != domain) continue;
    const int64_t own = source.OwnZone(zone);
    uint8_t in_parts = 0;
    for (int64_t part = evidence.first_part[own];
         part < evidence.first_part[own + 1] && (allowed & ~in_parts) != 0; ++part) {
      ZoneFacts<View> known = whole;
      known.Narrow(evidence, part);
      in_parts |= possible(known);
    }
    allowed &= in_parts;
  }
  return allowed;
}

}  // namespace skipstone::prune
