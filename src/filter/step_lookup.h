// The steps of a ValueTest, rearranged for testing many rows.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "filter/node.h"

namespace skipstone::filter {

// Lone keys go into a hash table, and what remains, usually nothing, is searched by halves.
template <typename View>
class KeyLookup {
 public:
  // Views the keys of `steps`.
  template <typename Key>
  explicit KeyLookup(const Steps<Key>& steps);

  [[gnu::always_inline]] inline Outcome At(View key) const;
  // Whether all keys but a few lone ones have one outcome.
  bool has_only_few_points() const { return cuts_.empty() && slots_.empty(); }
  bool has_only_many_points() const { return cuts_.empty() && !slots_.empty(); }
  Outcome first_outcome() const { return outcomes_[0]; }
  std::span<const View> points() const { return points_; }

 private:
  void HashPoints();

  std::vector<View> cuts_;  // The steps without the lone keys.
  std::vector<Outcome> outcomes_;
  std::vector<View> points_;
  std::vector<Outcome> point_outcomes_;
  // Open addressing. Zero is empty; otherwise half a hash above a position in points_ plus one.
  // Empty when the points are so few that comparing each is faster.
  std::vector<uint64_t> slots_;
};

// Immutable. It views the test's steps, which must outlive it unchanged.
class StepLookup {
 public:
  explicit StepLookup(const ValueTest& test);

  // Writes the code of each row's outcome. REQUIRES: `array` holds the test's column.
  void Run(const arrow::ArrayData& array, const OutcomeCodes& codes, std::span<uint8_t> out) const;

 private:
  struct Range {
    types::Int128 first;
    types::Int128 last;
    Outcome outcome;
  };

  void FindRanges(const IntegerSteps& steps);
  bool RunRanges(const arrow::ArrayData& array, const OutcomeCodes& codes,
                 std::span<uint8_t> out) const;
  void FillSieve(std::span<const types::Int128> points);
  bool RunSieve(const arrow::ArrayData& array, const OutcomeCodes& codes,
                std::span<uint8_t> out) const;
  bool RunTexts(const arrow::ArrayData& array, const OutcomeCodes& codes,
                std::span<uint8_t> out) const;

  types::ValueType type_;
  Outcome on_null_;
  std::variant<KeyLookup<types::Int128>, KeyLookup<std::string_view>> keys_;
  // If `few_ranges_`, every value has the outcome `background_` unless it is in one of `ranges_`.
  bool few_ranges_ = false;
  Outcome background_ = Outcome::kFalse;
  std::vector<Range> ranges_;
  // For a long list of integers: a bit for each hash, which is 0 if no listed key has it.
  std::vector<uint64_t> sieve_;
  int sieve_shift_ = 0;
};

}  // namespace skipstone::filter
