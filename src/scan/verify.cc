#include "scan/verify.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "plan/explain.h"
#include "plan/prune_files.h"
#include "plan/prune_pages.h"
#include "plan/prune_row_groups.h"
#include "scan/check_files.h"
#include "scan/group_reader.h"
#include "scan/scan_run.h"
#include "table/live_rows.h"

namespace skipstone::scan {
namespace {

constexpr int64_t kVerifiedBytes = 16 << 20;

int64_t CountWithin(const prune::RowSelection& rows, int64_t begin, int64_t end) {
  return prune::Slice(rows, begin, end).num_rows();
}

std::string_view EvidenceOf(const plan::GroupPlan& group) {
  if (group.verdict == group.by_statistics) return plan::kStatisticsEvidence;
  return group.verdict == group.by_index ? plan::kIndexEvidence : plan::kBloomEvidence;
}

// Checks one file. `skipping` and `exhaustive` are the same filter, with evidence on and off.
class FileCheck {
 public:
  FileCheck(const plan::Query& skipping, const plan::Query& exhaustive,
            const table::OpenedFile& file, Verification& out)
      : skipping_(skipping), exhaustive_(exhaustive), file_(file), out_(out) {}

  Status Run(const plan::FilePlan& plan, prune::Verdict of_file, const std::string& file_evidence) {
    Operation& operation = file_.operation();
    ARROW_ASSIGN_OR_RAISE(const auto live_in_file, table::LiveRows(*file_.file(), operation));
    int64_t rows = 0;
    for (int index = 0; index < std::ssize(plan.groups) && plan.opened; ++index) {
      const prune::RowSelection live =
          table::LiveRowsIn(live_in_file.get(), file_.row_groups()[index], false);
      ARROW_ASSIGN_OR_RAISE(const prune::RowSelection matches, FindMatches(index, live));
      rows += live.num_rows();
      out_.rows_without_skipping += matches.num_rows();

      const plan::GroupPlan& group = plan.groups[index];
      Check(group.verdict, Concat("row group ", index), EvidenceOf(group), live.num_rows(),
            matches.num_rows());
      if (group.verdict != prune::Verdict::kSome) continue;
      const format::RowGroup& extent = file_.row_groups()[index];
      ARROW_ASSIGN_OR_RAISE(const plan::PagePlan pages, plan::PlanPages(skipping_, file_, index));
      CheckRows(extent, pages.rows, plan::kPageEvidence, live, matches);
      if (const auto& indexed = plan.file->indexed_rows) {
        CheckRows(extent,
                  prune::Slice(*indexed, extent.first_row, extent.first_row + extent.num_rows),
                  plan::kIndexEvidence, live, matches);
      }
    }
    Check(of_file, "the file", file_evidence, rows, out_.rows_without_skipping);
    return Status::OK();
  }

 private:
  Result<prune::RowSelection> FindMatches(int group, const prune::RowSelection& live) const {
    std::vector<int> conjuncts(exhaustive_.filter.conjuncts.size());
    std::iota(conjuncts.begin(), conjuncts.end(), 0);
    GroupReader reader(exhaustive_, file_, group, live, std::move(conjuncts));
    prune::RowSelection matches;
    while (!reader.done()) {
      ARROW_RETURN_NOT_OK(file_.operation().Poll());
      ARROW_ASSIGN_OR_RAISE(const auto batch, reader.Next({.bytes = kVerifiedBytes}));
      const Rows rows = batch ? reader.last_rows() : Rows();
      for (int64_t i = 0; i < rows.count; ++i) matches.Append({rows[i], rows[i] + 1});
    }
    return matches;
  }

  void CheckRows(const format::RowGroup& group, const prune::RowSelection& kept,
                 std::string_view evidence, const prune::RowSelection& live,
                 const prune::RowSelection& matches) {
    const auto check = [&](prune::Verdict verdict, int64_t begin, int64_t end) {
      if (begin == end) return;
      Check(verdict, Concat("rows ", group.first_row + begin, " to ", group.first_row + end - 1),
            evidence, CountWithin(live, begin, end), CountWithin(matches, begin, end));
    };
    int64_t next = 0;
    for (const prune::RowRange& range : kept.ranges()) {
      check(prune::Verdict::kNone, next, range.begin);
      if (range.matched) check(prune::Verdict::kAll, range.begin, range.end);
      next = range.end;
    }
    check(prune::Verdict::kNone, next, group.num_rows);
  }

  void Check(prune::Verdict verdict, std::string zone, std::string_view evidence, int64_t rows,
             int64_t matching) {
    if (verdict == prune::Verdict::kSome) return;
    ++out_.zones_checked;
    if (matching == (verdict == prune::Verdict::kAll ? rows : 0)) return;
    out_.lies.push_back({file_.path(), std::move(zone), std::string(evidence),
                         verdict == prune::Verdict::kAll, rows, matching});
  }

  const plan::Query& skipping_;
  const plan::Query& exhaustive_;
  const table::OpenedFile& file_;
  Verification& out_;
};

}  // namespace

Result<Verification> Verify(const std::shared_ptr<const table::TableState>& table,
                            const plan::Query& query, const std::shared_ptr<Context>& context) {
  plan::Query skipping = *query.WithoutOutput();
  skipping.options.limit.reset();
  skipping.options.skip = true;
  plan::Query exhaustive = skipping;
  exhaustive.options.skip = false;

  Operation operation(context);
  ARROW_RETURN_NOT_OK(CheckFiles(*table, operation));
  if (skipping.reads_row_ids())
    ARROW_RETURN_NOT_OK(table->LearnRowIds(table->num_files(), operation));
  ARROW_ASSIGN_OR_RAISE(const plan::FileVerdicts files,
                        plan::JudgeFiles(*table, skipping, operation, plan::Recall::kNo));
  const auto sources = table->evidence_sources();
  std::vector<Verification> parts(table->num_files());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kCpu, std::ssize(parts), 1, [&](int64_t index) {
        // As if the file were undecided, so that its row groups are judged and checked too.
        ARROW_ASSIGN_OR_RAISE(const auto plan, plan::PlanFile(*table, skipping, index,
                                                              prune::Verdict::kSome, operation));
        // The pages are judged without the indexes, so that a lie is put down to the right
        // evidence.
        const auto data = std::make_shared<table::DataFile>(*plan.file);
        data->indexed_rows = nullptr;
        ARROW_ASSIGN_OR_RAISE(
            const auto file,
            table::OpenedFile::Open(*query.table, data, skipping.columns, operation));
        return FileCheck(skipping, exhaustive, *file, parts[index])
            .Run(plan, files.verdicts[index], sources[files.settled_by[index]]->evidence_name());
      }));

  Verification result;
  for (Verification& part : parts) {
    result.rows_without_skipping += part.rows_without_skipping;
    result.zones_checked += part.zones_checked;
    std::ranges::move(part.lies, std::back_inserter(result.lies));
  }
  ARROW_ASSIGN_OR_RAISE(result.rows_with_skipping, CountRows(skipping, table, context));
  return result;
}

}  // namespace skipstone::scan
