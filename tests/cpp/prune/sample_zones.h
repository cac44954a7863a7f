// Random rows of many types, and true evidence about runs of them.
#pragma once

#include <algorithm>
#include <random>

#include "../filter/match_rows.h"
#include "prune/judge.h"
#include "types/cell_reader.h"

namespace skipstone::prune {

constexpr int64_t kZoneRows = 4;

// A zone draws on a few neighbouring values of each column, so that its bounds say something.
inline filter::BatchPtr SampleRows(std::mt19937& random, int64_t zones) {
  using Values = std::vector<std::string>;
  const auto column = [&](const std::shared_ptr<arrow::DataType>& type, Values values) {
    values.emplace_back("null");
    std::string json;
    for (int64_t zone = 0; zone < zones; ++zone) {
      const size_t first = random();
      const size_t spread = 1 + random() % 3;
      for (int64_t row = 0; row < kZoneRows; ++row) {
        json += (json.empty() ? "[" : ",") + values[(first + random() % spread) % values.size()];
      }
    }
    return filter::Json(type, json + "]");
  };
  const Values floats = {"-Inf", "-1", "-0.0", "0", "0.1", "2", "7", "Inf", "NaN"};
  const Values decimals = {R"("-1.0")", R"("0.0")", R"("0.1")", R"("2.5")", R"("7.0")"};
  const Values strings = {R"("")", R"("a")", R"("ab")", R"("abb")", R"("aé")", R"("b")", R"("é")"};
  return filter::BatchOf({
      {"i", column(arrow::int8(), {"-128", "-1", "0", "1", "2", "3", "7", "127"})},
      {"u", column(arrow::uint64(), {"0", "2", "7", "18446744073709551615"})},
      {"f", column(arrow::float32(), floats)},
      {"d", column(arrow::float64(), floats)},
      {"m", column(arrow::decimal128(20, 1), decimals)},
      {"w", column(arrow::decimal256(50, 1), decimals)},
      {"b", column(arrow::boolean(), {"false", "true"})},
      {"s", column(arrow::utf8(), strings)},
      {"c", column(arrow::dictionary(arrow::int32(), arrow::utf8()), strings)},
      {"day", column(arrow::date32(), {"-1", "0", "1", "2"})},
      {"ts", column(arrow::timestamp(arrow::TimeUnit::MILLI), {"-1", "0", "1", "86400000"})},
      {"p", column(arrow::struct_({arrow::field("x", arrow::int32())}), {"[0]", "[7]", "[null]"})},
  });
}

// The value of a row that is neither null nor NaN.
inline std::optional<types::ValueView> OrdinaryValue(const arrow::Array& values, int64_t row) {
  const types::CellReader reader(*values.data());
  const types::Domain domain = types::DomainOf(*values.type());
  if (reader.IsNull(row) || domain == types::Domain::kNone) return std::nullopt;
  if (domain == types::Domain::kBytes) return reader.Bytes(row);
  if (domain == types::Domain::kInteger) return reader.Key(row);
  if (reader.Key(row) == types::kNaNKey) return std::nullopt;
  return types::FloatOfKey(reader.Key(row));
}

// Everything there is to know about each run of `rows` rows.
inline std::shared_ptr<Evidence> Summarize(const arrow::Array& values, int64_t rows) {
  auto evidence =
      std::make_shared<Evidence>(types::DomainOf(*values.type()), values.length() / rows);
  for (int64_t zone = 0; zone < evidence->size(); ++zone) {
    std::vector<types::ValueView> ordinary;
    uint8_t facts = Evidence::kNoNulls | Evidence::kAllNull;
    for (int64_t row = zone * rows; row < (zone + 1) * rows; ++row) {
      const std::optional<types::ValueView> value = OrdinaryValue(values, row);
      if (value) ordinary.push_back(*value);
      if (values.IsNull(row)) {
        facts &= ~Evidence::kNoNulls;
      } else {
        facts &= value || evidence->domain != types::Domain::kFloat ? ~Evidence::kNoOrdinary
                                                                    : ~Evidence::kNoNaNs;
      }
    }
    evidence->facts[zone] = facts;
    if (ordinary.empty()) continue;
    evidence->SetMin(zone, std::ranges::min(ordinary));
    evidence->SetMax(zone, std::ranges::max(ordinary));
  }
  return evidence;
}

// Evidence about zones of kZoneRows rows: whole or in parts, with facts forgotten at random, and
// sometimes with a membership test that has no false positives.
inline std::shared_ptr<Evidence> WeakEvidence(const filter::SharedArray& values,
                                              std::mt19937& random) {
  const int64_t parts = random() % 3 == 0 ? 2 : 1;
  auto evidence = Summarize(*values, kZoneRows / parts);
  for (int64_t part = 0; parts > 1 && part <= evidence->size(); part += parts) {
    evidence->first_part.push_back(part);
  }
  for (uint8_t& facts : evidence->facts) {
    if (random() % 2 == 0) facts &= random();
  }
  if (random() % 3 == 0) {
    evidence->may_contain = [values](int64_t zone, const types::ValueView& value) {
      for (int64_t row = zone * kZoneRows; row < (zone + 1) * kZoneRows; ++row) {
        if (OrdinaryValue(*values, row) == value) return true;
      }
      return false;
    };
  }
  return evidence;
}

// Whether `verdict` is true of rows with these results from filter::MatchRows().
inline bool IsTrueOf(Verdict verdict, std::string_view matches) {
  if (verdict == Verdict::kSome) return true;
  return matches.find(verdict == Verdict::kAll ? '0' : '1') == std::string_view::npos;
}

// The verdicts from one or two weak sources per column, or an error if a verdict is wrong.
inline Result<std::vector<Verdict>> CheckedVerdicts(const filter::BoundFilter& filter,
                                                    const arrow::RecordBatch& batch,
                                                    std::mt19937& random) {
  ARROW_ASSIGN_OR_RAISE(const std::string matches, filter::MatchRows(filter, batch));
  FilterEvidence evidence;
  for (const filter::ColumnPath& path : filter.columns) {
    auto& sources = evidence.emplace_back(1 + random() % 2);
    for (auto& source : sources) source = WeakEvidence(filter::ColumnAt(batch, path), random);
  }
  std::vector<Verdict> verdicts = Judge(filter.conjuncts, evidence, batch.num_rows() / kZoneRows);
  for (size_t zone = 0; zone < verdicts.size(); ++zone) {
    if (IsTrueOf(verdicts[zone], matches.substr(zone * kZoneRows, kZoneRows))) continue;
    return Status::Invalid("wrong verdict on ",
                           batch.Slice(zone * kZoneRows, kZoneRows)->ToString());
  }
  return verdicts;
}

}  // namespace skipstone::prune
