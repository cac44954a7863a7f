#include "prune/judge.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "filter/node.h"
#include "prune/leaf_outcomes.h"

namespace skipstone::prune {
namespace {

// Zones are judged this many at a time, so that each level of a filter needs only a little stack.
constexpr int64_t kBatchZones = 256;

using Sources = std::vector<std::vector<ZoneSource>>;

constexpr filter::OutcomeSet MapSet(const filter::OutcomeMap& map, filter::OutcomeSet set) {
  filter::OutcomeSet mapped = 0;
  for (const filter::Outcome outcome : filter::kOutcomes) {
    if ((set & filter::SetOf(outcome)) != 0) mapped |= filter::SetOf(map[outcome]);
  }
  return mapped;
}

constexpr filter::OutcomeSet JoinSets(const filter::TruthTable& table, filter::OutcomeSet left,
                                      filter::OutcomeSet right) {
  filter::OutcomeSet joined = 0;
  for (const filter::Outcome outcome : filter::kOutcomes) {
    if ((left & filter::SetOf(outcome)) != 0) joined |= MapSet(table[outcome], right);
  }
  return joined;
}

// Finds the outcomes that a node can have in each zone of a batch.
struct SetEvaluator {
  void Run(const filter::Node& node) const { std::visit(*this, node.shape); }

  void operator()(filter::Outcome outcome) const { std::ranges::fill(out, filter::SetOf(outcome)); }
  void operator()(const filter::ExprTest& test) const { LeafOutcomes(test, batch, out); }
  void operator()(const filter::ValueTest& test) const { LeafOutcomes(test, batch, out); }
  void operator()(const filter::LikeTest& like) const { LeafOutcomes(like, batch, out); }
  void operator()(const filter::ColumnComparison& comparison) const {
    LeafOutcomes(comparison, batch, out);
  }

  void operator()(const filter::Mapping& mapping) const {
    Run(mapping.operand[0]);
    for (filter::OutcomeSet& set : out) set = MapSet(mapping.map, set);
  }

  void operator()(const filter::Junction& junction) const {
    filter::OutcomeSet settled = 0;  // No further operand changes this set.
    if (junction.table == filter::kLogicalAnd) settled = filter::SetOf(filter::Outcome::kFalse);
    if (junction.table == filter::kLogicalOr) settled = filter::SetOf(filter::Outcome::kTrue);
    Run(junction.operands[0]);
    std::array<filter::OutcomeSet, kBatchZones> other{};
    for (const filter::Node& operand : std::span(junction.operands).subspan(1)) {
      if (std::ranges::count(out, settled) == std::ssize(out)) return;
      SetEvaluator{batch, std::span(other).first(out.size())}.Run(operand);
      for (size_t i = 0; i < out.size(); ++i) out[i] = JoinSets(junction.table, out[i], other[i]);
    }
  }

  const ZoneBatch& batch;
  std::span<filter::OutcomeSet> out;
};

// The AND at the root needs no sets: it can be true only if every conjunct can, and can be nothing
// else only if no conjunct can. That is the lowest of their verdicts.
void JudgeBatch(std::span<const filter::Conjunct> conjuncts, const ZoneBatch& batch,
                std::span<Verdict> verdicts) {
  std::ranges::fill(verdicts, Verdict::kAll);
  std::array<filter::OutcomeSet, kBatchZones> sets{};
  for (const filter::Conjunct& conjunct : conjuncts) {
    SetEvaluator{batch, std::span(sets).first(verdicts.size())}.Run(*conjunct.node);
    bool any_left = false;
    for (size_t i = 0; i < verdicts.size(); ++i) {
      if ((sets[i] & filter::SetOf(filter::Outcome::kTrue)) == 0) verdicts[i] = Verdict::kNone;
      if (sets[i] != filter::SetOf(filter::Outcome::kTrue))
        verdicts[i] = std::min(verdicts[i], Verdict::kSome);
      any_left = any_left || verdicts[i] != Verdict::kNone;
    }
    if (!any_left) return;
  }
}

// Probes cost I/O, so a zone is probed only if missing every probe would decide it.
Verdict JudgeWithProbes(std::span<const filter::Conjunct> conjuncts, const Sources& sources,
                        int64_t zone) {
  Verdict verdict = Verdict::kSome;
  JudgeBatch(conjuncts, {sources, zone, Probing::kPretendMiss}, {&verdict, 1});
  if (verdict != Verdict::kSome)
    JudgeBatch(conjuncts, {sources, zone, Probing::kAsk}, {&verdict, 1});
  return verdict;
}

// Judges the zones from `first` on.
void JudgeRange(std::span<const filter::Conjunct> conjuncts, const Sources& sources, int64_t first,
                std::span<Verdict> verdicts) {
  const int64_t zones = std::ssize(verdicts);
  for (int64_t done = 0; done < zones; done += kBatchZones) {
    JudgeBatch(conjuncts, {sources, first + done},
               verdicts.subspan(done, std::min(kBatchZones, zones - done)));
  }
  const bool can_probe = std::ranges::any_of(sources, [](const std::vector<ZoneSource>& column) {
    return std::ranges::any_of(column, [](const ZoneSource& source) {
      return static_cast<bool>(source.evidence->may_contain);
    });
  });
  for (int64_t i = 0; can_probe && i < zones; ++i) {
    if (verdicts[i] == Verdict::kSome) verdicts[i] = JudgeWithProbes(conjuncts, sources, first + i);
  }
}

std::vector<Verdict> JudgeZones(std::span<const filter::Conjunct> conjuncts, const Sources& sources,
                                int64_t zones) {
  std::vector<Verdict> verdicts(zones);
  JudgeRange(conjuncts, sources, 0, verdicts);
  return verdicts;
}

// Evidence about another number of zones is about something else.
bool Describes(const Evidence* evidence, int64_t zones) {
  if (evidence == nullptr) return false;
  const std::vector<int64_t>& parts = evidence->first_part;
  if (parts.empty()) return evidence->size() == zones;
  return std::ssize(parts) == zones + 1 && parts.front() >= 0 && parts.back() <= evidence->size() &&
         std::ranges::adjacent_find(parts, std::greater_equal()) == parts.end();
}

bool IsUsable(const ZonedEvidence& zoned, const filter::BoundFilter& filter) {
  return zoned.column >= 0 && zoned.column < std::ssize(filter.columns) &&
         !zoned.first_rows.empty() && zoned.first_rows[0] == 0 &&
         std::ranges::is_sorted(zoned.first_rows) &&
         Describes(zoned.evidence.get(), std::ssize(zoned.first_rows));
}

// For each of the ascending `rows`, the zone that holds it.
std::vector<int64_t> ZonesOfRows(std::span<const int64_t> first_rows,
                                 std::span<const int64_t> rows) {
  std::vector<int64_t> zones;
  zones.reserve(rows.size());
  int64_t zone = 0;
  for (const int64_t row : rows) {
    while (zone + 1 < std::ssize(first_rows) && first_rows[zone + 1] <= row) ++zone;
    zones.push_back(zone);
  }
  return zones;
}

}  // namespace

std::vector<Verdict> Judge(std::span<const filter::Conjunct> conjuncts,
                           const FilterEvidence& evidence, int64_t zones) {
  constexpr int64_t kRun = Evidence::kZonesPerSummary;
  const int64_t runs = (zones + kRun - 1) / kRun;
  Sources sources(evidence.size());
  Sources summaries(runs > 1 ? evidence.size() : 0);
  bool any_source = false;
  for (size_t column = 0; column < evidence.size(); ++column) {
    for (const auto& source : evidence[column]) {
      if (!Describes(source.get(), zones)) continue;
      any_source = true;
      sources[column].push_back({source.get()});
      if (runs > 1 && Describes(source->summary.get(), runs)) {
        summaries[column].push_back({source->summary.get()});
      }
    }
  }
  if (runs <= 1) return JudgeZones(conjuncts, sources, zones);
  if (!any_source) return std::vector(zones, JudgeZones(conjuncts, sources, 1)[0]);

  const std::vector<Verdict> of_runs = JudgeZones(conjuncts, summaries, runs);
  std::vector<Verdict> verdicts(zones);
  for (int64_t first = 0; first < zones; first += kRun) {
    const auto run = std::span(verdicts).subspan(first, std::min(kRun, zones - first));
    if (const Verdict verdict = of_runs[first / kRun]; verdict != Verdict::kSome) {
      std::ranges::fill(run, verdict);
    } else {
      JudgeRange(conjuncts, sources, first, run);
    }
  }
  return verdicts;
}

std::vector<Verdict> JudgeEach(std::span<const filter::Conjunct> conjuncts,
                               const FilterEvidence& evidence) {
  Sources sources(evidence.size());
  for (size_t column = 0; column < evidence.size(); ++column) {
    for (const auto& source : evidence[column]) {
      if (Describes(source.get(), 1)) sources[column].push_back({source.get()});
    }
  }
  std::vector<Verdict> verdicts(conjuncts.size());
  for (size_t i = 0; i < conjuncts.size(); ++i) {
    JudgeBatch(conjuncts.subspan(i, 1), {sources, 0}, {&verdicts[i], 1});
  }
  return verdicts;
}

Verdict VerdictOf(const RowSelection& rows, int64_t begin, int64_t end) {
  const auto range = std::ranges::upper_bound(rows.ranges(), begin, {}, &RowRange::end);
  if (range == rows.ranges().end() || range->begin >= end) return Verdict::kNone;
  return range->matched && range->begin <= begin && range->end >= end ? Verdict::kAll
                                                                      : Verdict::kSome;
}

RowSelection SelectRows(const filter::BoundFilter& filter, std::span<const ZonedEvidence> evidence,
                        int64_t rows) {
  // Cutting at every column's boundaries gives runs that lie within one zone of each column.
  std::vector<const ZonedEvidence*> usable;
  std::vector<int64_t> starts = {0};
  for (const ZonedEvidence& zoned : evidence) {
    if (!IsUsable(zoned, filter)) continue;
    usable.push_back(&zoned);
    std::vector<int64_t> merged;
    merged.reserve(starts.size() + zoned.first_rows.size());
    std::ranges::set_union(starts, zoned.first_rows, std::back_inserter(merged));
    starts = std::move(merged);
  }
  starts.erase(std::ranges::lower_bound(starts, rows), starts.end());

  Sources sources(filter.columns.size());
  std::vector<std::vector<int64_t>> own_zones(usable.size());
  for (size_t i = 0; i < usable.size(); ++i) {
    own_zones[i] = ZonesOfRows(usable[i]->first_rows, starts);
    sources[usable[i]->column].push_back({usable[i]->evidence.get(), own_zones[i].data()});
  }
  const std::vector<Verdict> verdicts = JudgeZones(filter.conjuncts, sources, std::ssize(starts));

  RowSelection selection;
  starts.push_back(rows);
  for (size_t run = 0; run < verdicts.size(); ++run) {
    if (verdicts[run] == Verdict::kNone) continue;
    selection.Append({starts[run], starts[run + 1], verdicts[run] == Verdict::kAll});
  }
  return selection;
}

}  // namespace skipstone::prune
