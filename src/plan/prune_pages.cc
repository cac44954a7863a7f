#include "plan/prune_pages.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "plan/prune_row_groups.h"
#include "prune/judge.h"

namespace skipstone::plan {
namespace {

Result<std::optional<prune::ZonedEvidence>> PageEvidence(const table::OpenedFile& file, int group,
                                                         int column) {
  const table::ColumnSource& source = file.sources()[column];
  const format::FileField* const leaf = source.described_field();
  if (leaf == nullptr) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(auto pages, file.reader().ReadPageEvidence(*leaf, group));
  if (!pages) return std::nullopt;
  return prune::ZonedEvidence{column, std::move(pages->first_rows),
                              source.Restate(std::move(pages->evidence))};
}

// Row ids that follow from positions have no pages, so they get zones of their own.
prune::ZonedEvidence SequenceEvidence(const table::ColumnSource& source,
                                      const format::RowGroup& group, int column) {
  constexpr int64_t kMostZones = 256;
  const int64_t step = (group.num_rows + kMostZones - 1) / kMostZones;
  prune::ZonedEvidence zoned{.column = column};
  std::vector<format::RowGroup> zones;
  for (int64_t row = 0; row < group.num_rows; row += step) {
    zoned.first_rows.push_back(row);
    zones.push_back({group.first_row + row, std::min(step, group.num_rows - row)});
  }
  zoned.evidence = source.UnstoredEvidence(zones);
  return zoned;
}

Result<PagePlan> Plan(const Query& query, const table::OpenedFile& file, int group) {
  const format::RowGroup& extent = file.row_groups()[group];
  const std::vector<filter::Conjunct>& conjuncts = query.filter.conjuncts;
  PagePlan plan{.rows = prune::RowSelection({0, extent.num_rows}),
                .conjuncts = std::vector<int>(conjuncts.size())};
  std::iota(plan.conjuncts.begin(), plan.conjuncts.end(), 0);
  if (!query.options.skip || extent.num_rows == 0) return plan;

  ARROW_ASSIGN_OR_RAISE(const prune::FilterEvidence whole, GroupEvidence(query, file, group, 1));
  if (conjuncts.size() > 1) {
    const std::vector<prune::Verdict> verdicts = prune::JudgeEach(conjuncts, whole);
    std::erase_if(plan.conjuncts,
                  [&](int index) { return verdicts[index] == prune::Verdict::kAll; });
  }
  std::vector<bool> undecided(whole.size());
  for (const int index : plan.conjuncts) {
    for (const int column : conjuncts[index].columns) undecided[column] = true;
  }

  std::vector<prune::ZonedEvidence> zoned;
  for (int column = 0; column < std::ssize(whole); ++column) {
    if (!undecided[column]) continue;
    if (file.sources()[column].kind == table::ColumnSource::Kind::kSequence) {
      zoned.push_back(SequenceEvidence(file.sources()[column], extent, column));
    }
    ARROW_ASSIGN_OR_RAISE(auto pages, PageEvidence(file, group, column));
    if (pages) zoned.push_back(*std::move(pages));
  }
  if (zoned.empty()) return plan;
  for (int column = 0; column < std::ssize(whole); ++column) {
    for (const auto& evidence : whole[column]) zoned.push_back({column, {0}, evidence});
  }
  plan.rows = prune::SelectRows(query.filter, zoned, extent.num_rows);
  return plan;
}

}  // namespace

Result<PagePlan> PlanPages(const Query& query, const table::OpenedFile& file, int group) {
  ARROW_ASSIGN_OR_RAISE(PagePlan plan, InFile(file.path(), Plan(query, file, group)));
  if (const auto& indexed = file.file()->indexed_rows) {
    const auto [first, rows] = file.row_groups()[group];
    plan.rows = prune::Intersect(plan.rows, prune::Slice(*indexed, first, first + rows));
  }
  return plan;
}

}  // namespace skipstone::plan
