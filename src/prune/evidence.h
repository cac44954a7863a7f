// What is known about one column over a list of zones.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "types/domain.h"

namespace skipstone::prune {

template <typename T>
struct Bounds {
  std::vector<T> min;
  std::vector<T> max;
};

// Columnar: every vector has one entry per zone. A fact that is not set is unknown.
struct Evidence {
  // Bounds enclose the values that are neither null nor NaN, but need not be among them.
  static constexpr uint8_t kHasMin = 1;
  static constexpr uint8_t kHasMax = 2;
  static constexpr uint8_t kNoNulls = 4;
  static constexpr uint8_t kNoNaNs = 8;        // Taken as given outside Domain::kFloat.
  static constexpr uint8_t kNoOrdinary = 16;   // Every value is null or NaN.
  static constexpr uint8_t kExactBounds = 32;  // Both are among the values, deleted ones included.
  static constexpr uint8_t kHasBounds = kHasMin | kHasMax;
  static constexpr uint8_t kAllNull = kNoOrdinary | kNoNaNs;

  static constexpr int64_t kZonesPerSummary = 64;

  // Nothing known about `zones` zones.
  Evidence(types::Domain domain, int64_t zones);

  int64_t size() const { return static_cast<int64_t>(facts.size()); }

  // Each sets a bound and its fact. A NaN is no bound. REQUIRES: `value` is of the domain.
  void SetMin(int64_t zone, const types::ValueView& value);
  void SetMax(int64_t zone, const types::ValueView& value);
  // Every row of `zone` equals values[row], which may be null or NaN. Takes any Arrow type.
  void SetConstant(int64_t zone, const arrow::Array& values, int64_t row);
  // Forgets all about `zone` if its facts contradict each other, as a min above the max does.
  void DropIfContradictory(int64_t zone);
  // Sets the entry `zone` to what holds of all the entries `begin` to `end` - 1 of `parts`.
  // REQUIRES: `parts` has the same domain.
  void Enclose(int64_t zone, const Evidence& parts, int64_t begin, int64_t end);
  // Sets `summary`. REQUIRES: nothing changes afterwards.
  void Summarize();

  int64_t FirstPart(int64_t zone) const { return first_part.empty() ? zone : first_part[zone]; }

  types::Domain domain;
  std::vector<uint8_t> facts;
  // Only the domain's own bounds are sized.
  Bounds<types::Int128> integers;
  Bounds<double> floats;
  Bounds<std::string> bytes;

  // Optional. When set, the entries above describe parts, and zone z is the union of the parts
  // first_part[z] to first_part[z + 1] - 1. Each zone has at least one.
  std::vector<int64_t> first_part;

  // Optional, for Bloom filters: false proves that no row of the zone equals the value. Asked only
  // where the answer could change the verdict, and never about NaN, so it may load lazily.
  std::function<bool(int64_t zone, const types::ValueView& value)> may_contain;

  // Optional: a zone for every kZonesPerSummary of these. Where it decides, they are not judged.
  std::shared_ptr<const Evidence> summary;

  // Optional, for text whose every value spells a number: the same zones, as those numbers.
  std::shared_ptr<const Evidence> numbers;
  std::shared_ptr<arrow::DataType> number_type;
};

// Restates evidence about values of type `from` as evidence about those values cast to `to`, where
// the cast keeps nulls and order. Bounds that cannot be carried over with certainty are dropped,
// and so is `may_contain` unless the values stay the same.
Evidence CastEvidence(Evidence evidence, const arrow::DataType& from, const arrow::DataType& to);

}  // namespace skipstone::prune
