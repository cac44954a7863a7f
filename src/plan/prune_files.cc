#include "plan/prune_files.h"

#include <numeric>

#include "table/footer_memory.h"
#include "table/table_indexes.h"

namespace skipstone::plan {

Result<FileVerdicts> JudgeFiles(const table::TableState& table, const Query& query,
                                Operation& operation, Recall recall) {
  const int64_t files = table.num_files();
  const filter::BoundFilter& filter = query.filter;
  const std::vector<const table::EvidenceSource*> sources = table.evidence_sources();
  FileVerdicts result{
      .verdicts = std::vector(
          files, filter.conjuncts.empty() ? prune::Verdict::kAll : prune::Verdict::kSome),
      .settled_by = std::vector<uint8_t>(files),
      .source_spoke = std::vector<bool>(sources.size())};
  if (filter.conjuncts.empty() || !query.options.skip) return result;

  table::LogGaps(table.indexes().CoverageOf(filter.columns, operation), operation);
  std::vector<int64_t> undecided(files);
  std::iota(undecided.begin(), undecided.end(), 0);
  prune::FilterEvidence evidence(filter.columns.size());
  for (size_t source = 0; source < sources.size() && !undecided.empty(); ++source) {
    if (recall == Recall::kNo && sources[source] == &table.footer_memory()) continue;
    for (size_t column = 0; column < evidence.size(); ++column) {
      ARROW_ASSIGN_OR_RAISE(
          auto known, sources[source]->FileEvidence(filter.columns[column], undecided, operation));
      if (!known) continue;
      evidence[column].push_back(std::move(known));
      result.source_spoke[source] = true;
    }
    // The first round also settles a filter that needs no evidence, such as `1 = 2`.
    if (!result.source_spoke[source] &&
        (source > 0 || prune::Judge(filter.conjuncts, evidence, 1)[0] == prune::Verdict::kSome)) {
      continue;
    }
    const std::vector<prune::Verdict> verdicts = prune::Judge(filter.conjuncts, evidence, files);
    // By value: a byte stored through a captured reference would make each turn reload the rest.
    std::erase_if(undecided, [now = verdicts.data(), kept = result.verdicts.data(),
                              settled_by = result.settled_by.data(), source](int64_t file) {
      kept[file] = now[file];
      settled_by[file] = static_cast<uint8_t>(source);
      return now[file] != prune::Verdict::kSome;
    });
  }
  return result;
}

}  // namespace skipstone::plan
