// A computed value is known in a zone where each column that it reads has only one value, as a
// partition column has.
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "expr/bound_expr.h"
#include "filter/run_node.h"
#include "prune/leaf_outcomes.h"
#include "types/keys.h"
#include "types/widen.h"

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

// Judges a test of `CAST(text AS number)`, if evidence has the numbers that the text spells.
bool JudgeAsNumbers(const filter::ExprTest& test, const ZoneBatch& batch,
                    std::span<filter::OutcomeSet> out) {
  const auto* const of_number = std::get_if<filter::ValueTest>(&test.on_operands->shape);
  if (of_number == nullptr || test.inputs.size() != 1) return false;
  const auto sources = batch.SourcesOf(test.inputs[0].column);
  const auto source = std::ranges::find_if(
      sources, [](const ZoneSource& each) { return each.evidence->numbers != nullptr; });
  const expr::BoundExpr& cast = *test.operands[0];
  if (source == sources.end() || (!cast.is_call("cast") && !cast.is_call("try_cast")) ||
      !cast.args[0]->is_column()) {
    return false;
  }
  // The cast must keep every value, but may fail on some, since skipping may remove an error.
  const arrow::DataType& from = *source->evidence->number_type;
  const arrow::DataType& to = *cast.type;
  const bool is_exact = arrow::is_integer(to) || arrow::is_decimal(to);
  const bool keeps =
      to.id() == arrow::Type::DOUBLE ||
      (arrow::is_integer(from) && is_exact && (cast.is_call("cast") || types::CanWiden(from, to)));
  if (!keeps) return false;
  const Evidence numbers = CastEvidence(*source->evidence->numbers, from, to);
  const std::vector<ZoneSource> only = {{&numbers, source->own_zones}};
  LeafOutcomes(*of_number, {{&only, 1}, batch.first_zone}, out);
  return true;
}

}  // namespace

void LeafOutcomes(const filter::ExprTest& test, const ZoneBatch& batch,
                  std::span<filter::OutcomeSet> out) {
  if (!test.preimage.empty()) {
    return LeafOutcomes(std::get<filter::ValueTest>(test.preimage[0].shape), batch, out);
  }
  if (JudgeAsNumbers(test, batch, out)) return;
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
