#include "prune/leaf_outcomes.h"

#include <algorithm>
#include <bit>
#include <string>

#include "prune/judge.h"

namespace skipstone::prune {
namespace {

// These extend an OutcomeSet of the ordinary values, so that sources can be intersected by cause.
constexpr uint8_t kMayBeNull = 8;
constexpr uint8_t kMayBeNaN = 16;

constexpr filter::OutcomeSet kTrueOrFalse =
    filter::SetOf(filter::Outcome::kTrue) | filter::SetOf(filter::Outcome::kFalse);

// Evidence that leaves no outcome describes no rows or contradicts itself.
filter::OutcomeSet OrUnknown(filter::OutcomeSet set) {
  return set == 0 ? filter::kAnyOutcome : set;
}

template <typename View>
uint8_t SpecialBits(const ZoneFacts<View>& known) {
  return (known.may_be_null() ? kMayBeNull : 0) | (known.may_be_nan() ? kMayBeNaN : 0);
}

template <typename Key>
class StepJudge {
 public:
  using View = typename filter::Steps<Key>::View;
  using Facts = ZoneFacts<View>;

  StepJudge(const filter::ValueTest& test, const filter::Steps<Key>& steps, const ZoneBatch& batch)
      : test_(test),
        type_(test.column.type),
        steps_(steps),
        sources_(batch.SourcesOf(test.column)),
        probing_(test.names_values ? batch.probing : Probing::kOff) {
    if constexpr (!Facts::kIsBytes) on_nan_ = filter::SetOf(steps.At(types::kNaNKey));
  }

  filter::OutcomeSet Outcomes(int64_t zone) const {
    const Facts whole = WholeZoneFacts<View>(type_, sources_, zone);
    const uint8_t bits =
        PossibleInZone(whole, type_.domain, sources_, zone, [&](const Facts& known) {
          return static_cast<uint8_t>(OrdinaryOutcomes(known) | SpecialBits(known));
        });
    const filter::OutcomeSet special =
        ((bits & kMayBeNull) != 0 ? filter::SetOf(test_.on_null) : 0) |
        ((bits & kMayBeNaN) != 0 ? on_nan_ : 0);
    filter::OutcomeSet set = (bits & filter::kAnyOutcome) | special;
    if (probing_ == Probing::kOff || !whole.has_sound_bounds()) return OrUnknown(set);
    for (const filter::Outcome outcome : filter::kOutcomes) {
      const bool removable =
          (set & ~special & filter::SetOf(outcome)) != 0 && !std::has_single_bit(set);
      if (removable && ProbesRuleOut(outcome, whole, zone)) set &= ~SetOf(outcome);
    }
    return OrUnknown(set);
  }

 private:
  size_t LastStep(const Facts& known) const {
    return known.has_max() ? steps_.StepOf(known.max) : steps_.cuts.size();
  }

  filter::OutcomeSet OrdinaryOutcomes(const Facts& known) const {
    if (!known.may_be_ordinary()) return 0;
    if (!known.has_sound_bounds()) return filter::kAnyOutcome;
    // Neighbouring steps differ, so a few of them already give two outcomes. Whether the third is
    // among the rest is not worth a walk over a long list.
    constexpr size_t kMaxSteps = 16;
    const size_t first = steps_.StepOf(known.min);
    filter::OutcomeSet set = filter::SetOf(steps_.outcomes[first]);
    for (size_t cut = first; cut < steps_.cuts.size(); ++cut) {
      if (known.has_max() && known.max < steps_.cuts[cut]) break;
      if (cut - first == kMaxSteps) return test_.outcomes_of_values;
      set |= filter::SetOf(steps_.outcomes[cut + 1]);
    }
    return set;
  }

  // Calls `visit` on each key within the bounds that has `outcome`, while it returns true. False if
  // it stopped, or if such keys are too many to list.
  template <typename Visit>
  bool EachKey(filter::Outcome outcome, const Facts& known, const Visit& visit) const {
    const size_t last = LastStep(known);
    const size_t first = steps_.StepOf(known.min);
    if (last - first > 2 * kMaxProbesPerZone) return false;  // A step for each key and each gap.
    for (size_t step = first; step <= last; ++step) {
      if (steps_.outcomes[step] != outcome) continue;
      if (step == steps_.cuts.size()) return false;
      const Key& begin = steps_.cuts[step - 1];
      const Key& end = steps_.cuts[step];
      if constexpr (Facts::kIsBytes) {
        if (!filter::IsSingleKey(begin, end) || !visit(types::ValueView(std::string_view(begin))))
          return false;
      } else {
        for (types::Int128 key = std::max(begin, known.min); key < end && key <= known.max; ++key) {
          const bool floating = type_.domain == types::Domain::kFloat;
          if (!visit(floating ? types::ValueView(types::FloatOfKey(key)) : types::ValueView(key)))
            return false;
        }
      }
    }
    return true;
  }

  bool ProbesRuleOut(filter::Outcome outcome, const Facts& known, int64_t zone) const {
    // The first step's outcome is that of the values which the test does not name.
    if (outcome == steps_.outcomes[0] || type_.domain == types::Domain::kNone) return false;
    const auto can_probe = [&](const ZoneSource& source) {
      return source.evidence->may_contain && source.evidence->domain == type_.domain;
    };
    if (std::ranges::none_of(sources_, can_probe)) return false;
    int keys = 0;
    if (!EachKey(outcome, known,
                 [&](const types::ValueView&) { return ++keys <= kMaxProbesPerZone; })) {
      return false;
    }
    return probing_ == Probing::kPretendMiss ||
           EachKey(outcome, known, [&](const types::ValueView& key) {
             return std::ranges::any_of(sources_, [&](const ZoneSource& source) {
               return can_probe(source) && !source.evidence->may_contain(source.OwnZone(zone), key);
             });
           });
  }

  const filter::ValueTest& test_;
  const types::ValueType& type_;
  const filter::Steps<Key>& steps_;
  std::span<const ZoneSource> sources_;
  Probing probing_;
  filter::OutcomeSet on_nan_ = 0;
};

// The keys that one side of a comparison can have, NaN's among them.
template <typename View>
ZoneFacts<View> SideFacts(const filter::ColumnComparison::Side& side, const ZoneBatch& batch,
                          int64_t zone) {
  const types::ValueType& type = side.column.type;
  auto known = EnclosingFacts<View>(type, batch.SourcesOf(side.column), zone);
  if (!known.has_sound_bounds()) known = ZoneFacts<View>(type);
  if constexpr (!ZoneFacts<View>::kIsBytes) {
    known.min = known.may_be_ordinary() ? side.Convert(known.min) : types::kNaNKey;
    known.max = known.may_be_nan() ? types::kNaNKey : side.Convert(known.max);
  }
  return known;
}

template <typename View>
filter::OutcomeSet ComparisonOutcomes(const filter::ColumnComparison& comparison,
                                      const ZoneBatch& batch, int64_t zone) {
  const auto a = SideFacts<View>(comparison.left, batch, zone);
  const auto b = SideFacts<View>(comparison.right, batch, zone);
  const filter::Relation& relation = comparison.relation;
  const bool a_value = a.may_be_ordinary() || a.may_be_nan();
  const bool b_value = b.may_be_ordinary() || b.may_be_nan();
  filter::OutcomeSet set = 0;
  if (a.may_be_null() && b.may_be_null()) set |= filter::SetOf(relation.OnNull(true));
  if ((a.may_be_null() && b_value) || (b.may_be_null() && a_value)) {
    set |= filter::SetOf(relation.OnNull(false));
  }
  if (!a_value || !b_value) return set;
  if (comparison.as_literals) return set | kTrueOrFalse;
  if (!b.has_max() || a.min < b.max) set |= filter::SetOf(filter::OutcomeOf(relation.less));
  if (!a.has_max() || b.min < a.max) set |= filter::SetOf(filter::OutcomeOf(relation.greater));
  if ((!b.has_max() || a.min <= b.max) && (!a.has_max() || b.min <= a.max)) {
    set |= filter::SetOf(filter::OutcomeOf(relation.equal));
  }
  return set;
}

}  // namespace

void LeafOutcomes(const filter::ValueTest& test, const ZoneBatch& batch,
                  std::span<filter::OutcomeSet> out) {
  std::visit(
      [&]<typename Key>(const filter::Steps<Key>& steps) {
        const StepJudge<Key> judge(test, steps, batch);
        for (int64_t i = 0; i < std::ssize(out); ++i) out[i] = judge.Outcomes(batch.first_zone + i);
      },
      test.steps);
}

void LeafOutcomes(const filter::LikeTest& like, const ZoneBatch& batch,
                  std::span<filter::OutcomeSet> out) {
  using Facts = ZoneFacts<std::string_view>;
  const auto possible = [&](const Facts& known) -> filter::OutcomeSet {
    const filter::OutcomeSet null = known.may_be_null() ? filter::SetOf(filter::Outcome::kNull) : 0;
    if (!known.may_be_ordinary()) return null;
    const bool constant = known.has_max() && known.min == known.max;
    return null | (constant ? filter::SetOf(filter::OutcomeOf(like.pattern.Matches(known.min)))
                            : kTrueOrFalse);
  };
  const std::span<const ZoneSource> sources = batch.SourcesOf(like.column);
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    const int64_t zone = batch.first_zone + i;
    const Facts whole = WholeZoneFacts<std::string_view>(like.column.type, sources, zone);
    out[i] = OrUnknown(PossibleInZone(whole, types::Domain::kBytes, sources, zone, possible));
  }
}

void LeafOutcomes(const filter::ColumnComparison& comparison, const ZoneBatch& batch,
                  std::span<filter::OutcomeSet> out) {
  const bool bytes = comparison.left.column.type.domain == types::Domain::kBytes;
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    const int64_t zone = batch.first_zone + i;
    out[i] = OrUnknown(bytes ? ComparisonOutcomes<std::string_view>(comparison, batch, zone)
                             : ComparisonOutcomes<types::Int128>(comparison, batch, zone));
  }
}

}  // namespace skipstone::prune
