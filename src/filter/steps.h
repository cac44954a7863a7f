// An outcome for every value of an ordered set.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "filter/outcome.h"
#include "types/domain.h"

namespace skipstone::filter {

// The lowest key above `key`. Since every key has one, `> k` is `>= Successor(k)`, and half-open
// steps can spell every comparison.
inline types::Int128 Successor(types::Int128 key) { return key + 1; }
inline std::string Successor(const std::string& key) { return key + '\0'; }

// Whether [begin, end) holds `begin` alone.
inline bool IsSingleKey(const std::string& begin, const std::string& end) {
  return end.size() == begin.size() + 1 && end.back() == '\0' && end.starts_with(begin);
}

// Step i holds the keys from cuts[i - 1] up to but not including cuts[i]. The first step has no
// lower end and the last no upper one. Cuts ascend strictly and neighbouring outcomes differ.
template <typename K>
struct Steps {
  using Key = K;  // Int128 or std::string.
  using View =
      std::conditional_t<std::is_same_v<Key, types::Int128>, types::Int128, std::string_view>;

  explicit Steps(Outcome everywhere = Outcome::kFalse) : outcomes{everywhere} {}

  // Gives `outcome` to all keys from `cut` up. REQUIRES: `cut` is not below the last cut.
  void Append(Key cut, Outcome outcome) {
    if (!cuts.empty() && cuts.back() == cut) {
      cuts.pop_back();
      outcomes.pop_back();
    }
    if (outcome == outcomes.back()) return;
    cuts.push_back(std::move(cut));
    outcomes.push_back(outcome);
  }

  size_t StepOf(View key) const {
    return std::upper_bound(cuts.begin(), cuts.end(), key) - cuts.begin();
  }
  Outcome At(View key) const { return outcomes[StepOf(key)]; }
  bool operator==(const Steps&) const = default;

  std::vector<Key> cuts;
  std::vector<Outcome> outcomes;
};

using IntegerSteps = Steps<types::Int128>;
using ByteSteps = Steps<std::string>;

}  // namespace skipstone::filter
