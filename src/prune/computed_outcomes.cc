// A computed value is known in a zone where each column that it reads has only one value, as a
// partition column has.
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "filter/run_node.h"
#include "prune/leaf_outcomes.h"
#include "types/keys.h"

namespace skipstone::prune {
namespace {

// All that a column holds in a zone.
struct FewValues {
  bool operator==(const FewValues&) const = default;

  bool has_null = false;
  bool has_value = false;
  types::Int128 key = 0;
  std::string_view bytes;
};

template <typename View>
std::optional<FewValues> FindFewValues(const filter::BoundColumn& column, const ZoneBatch& batch,
                                       int64_t zone) {
  const auto known = EnclosingFacts<View>(column.type, batch.SourcesOf(column), zone);
  if (known.may_be_nan()) return std::nullopt;
  FewValues few{known.may_be_null(), known.may_be_ordinary()};
  if (!few.has_value) return few.has_null ? std::optional(few) : std::nullopt;
  if (!known.has_max() || known.min != known.max) return std::nullopt;
  if constexpr (ZoneFacts<View>::kIsBytes) {
    few.bytes = known.min;
  } else {
    // Bounds do not tell the two zeros apart, but a function can.
    if (column.type.domain == types::Domain::kFloat && known.min == 0) return std::nullopt;
    if (known.min < column.type.lowest || known.min > column.type.highest) return std::nullopt;
    few.key = known.min;
  }
  return few;
}

// With `nulls`, each column that may be null is. At most one column may be either.
Result<filter::OutcomeSet> OutcomeOfValues(const filter::ExprTest& test,
                                           std::span<const FewValues> values, bool nulls) {
  std::vector<ArrayPtr> inputs;
  for (size_t i = 0; i < values.size(); ++i) {
    const filter::ExprTest::Input& input = test.inputs[i];
    const FewValues& few = values[i];
    const bool is_bytes = input.column.type.domain == types::Domain::kBytes;
    ARROW_ASSIGN_OR_RAISE(inputs.emplace_back(),
                          !few.has_value || (nulls && few.has_null)
                              ? types::MakeNulls(input.type, 1)
                          : is_bytes ? types::ArrayOfBytes(input.type, few.bytes)
                                     : types::ArrayOfKeys(input.type, {&few.key, 1}));
  }
  constexpr filter::OutcomeCodes kSets = {{filter::SetOf(filter::Outcome::kFalse),
                                           filter::SetOf(filter::Outcome::kNull),
                                           filter::SetOf(filter::Outcome::kTrue)}};
  filter::OutcomeSet set = 0;
  ARROW_RETURN_NOT_OK(filter::RunExprTest(test, inputs, {}, kSets, {&set, 1}));
  return set;
}

filter::OutcomeSet OutcomesOfValues(const filter::ExprTest& test,
                                    std::span<const FewValues> values) {
  const auto open =
      std::ranges::count_if(values, [](auto& few) { return few.has_null && few.has_value; });
  if (open > 1) return filter::kAnyOutcome;
  const auto of = [&](bool nulls) {
    return OutcomeOfValues(test, values, nulls).ValueOr(filter::kAnyOutcome);
  };
  return open == 0 ? of(false) : of(false) | of(true);
}

}  // namespace

void LeafOutcomes(const filter::ExprTest& test, const ZoneBatch& batch,
                  std::span<filter::OutcomeSet> out) {
  if (!test.preimage.empty()) {
    return LeafOutcomes(std::get<filter::ValueTest>(test.preimage[0].shape), batch, out);
  }
  std::vector<FewValues> values;
  std::optional<std::vector<FewValues>> last_values;  // Neighbours often share a partition.
  filter::OutcomeSet last_outcomes = 0;
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    values.clear();
    for (const filter::ExprTest::Input& input : test.inputs) {
      const auto few =
          input.column.type.domain == types::Domain::kBytes
              ? FindFewValues<std::string_view>(input.column, batch, batch.first_zone + i)
              : FindFewValues<types::Int128>(input.column, batch, batch.first_zone + i);
      if (!few) break;
      values.push_back(*few);
    }
    if (values.size() < test.inputs.size()) {
      out[i] = filter::kAnyOutcome;
      continue;
    }
    if (values != last_values) {
      last_outcomes = OutcomesOfValues(test, values);
      last_values = values;
    }
    out[i] = last_outcomes;
  }
}

}  // namespace skipstone::prune
