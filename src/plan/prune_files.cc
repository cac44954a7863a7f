#include "plan/prune_files.h"

#include <numeric>

#include "table/footer_memory.h"
#include "table/table_indexes.h"

namespace skipstone::plan {
namespace {

// Settles the files that the source can, and returns the others.
Result<std::vector<int64_t>> Narrow(const table::TableState& table,
                                    const filter::BoundFilter& filter, FileVerdicts& result,
                                    Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(std::optional<prune::RowSelection> left, table.Narrow(filter, operation));
  if (left) {
    std::ranges::fill(result.verdicts, prune::Verdict::kNone);
    result.source_spoke[0] = true;
  } else {
    left.emplace(prune::RowRange{0, table.num_files()});
  }
  std::vector<int64_t> undecided(left->num_rows() - left->num_matched_rows());
  for (auto next = undecided.begin(); const prune::RowRange& files : left->ranges()) {
    std::fill_n(result.verdicts.begin() + files.begin, files.size(),
                files.matched ? prune::Verdict::kAll : prune::Verdict::kSome);
    if (files.matched) continue;
    std::iota(next, next + files.size(), files.begin);
    next += files.size();
  }
  return undecided;
}

}  // namespace

Recall RecallForTasks(const table::TableState& table, const Query& query) {
  return query.options.limit || table.remembers_values() ? Recall::kNo : Recall::kYes;
}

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

  table.indexes().LogGaps(filter.columns, operation);
  ARROW_ASSIGN_OR_RAISE(std::vector<int64_t> undecided, Narrow(table, filter, result, operation));
  prune::FilterEvidence evidence(filter.columns.size());
  for (size_t source = 0; source < sources.size() && !undecided.empty(); ++source) {
    if (recall == Recall::kNo && sources[source] == &table.footer_memory()) continue;
    ARROW_ASSIGN_OR_RAISE(const auto ruled_out, sources[source]->RuleOutFiles(filter, operation));
    if (!ruled_out.empty()) {
      result.source_spoke[source] = true;
      std::erase_if(undecided, [&](int64_t file) {
        if (!ruled_out[file]) return false;
        result.verdicts[file] = prune::Verdict::kNone;
        result.settled_by[file] = static_cast<uint8_t>(source);
        return true;
      });
      continue;
    }
    for (size_t column = 0; column < evidence.size(); ++column) {
      const filter::ColumnPath& path = filter.columns[column];
      ARROW_ASSIGN_OR_RAISE(
          auto known, path.keys.empty() ? sources[source]->FileEvidence(path, undecided, operation)
                                        : sources[source]->VariantEvidence(path, operation));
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
