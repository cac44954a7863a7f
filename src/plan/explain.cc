#include "plan/explain.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "plan/planner.h"
#include "plan/prune_pages.h"
#include "table/live_rows.h"
#include "table/table_indexes.h"

namespace skipstone::plan {
namespace {

void Tally(ExplainLevel& level, prune::Verdict verdict, int64_t zones = 1) {
  level.total += zones;
  if (verdict == prune::Verdict::kNone) level.skipped += zones;
  if (verdict == prune::Verdict::kAll) level.fully_matched += zones;
}

struct KeptRows {
  prune::RowSelection selection;
  int64_t rows = 0;  // Of the whole file.
};

// Lays the files end to end, each as wide as its share of the bytes. `kept` is parallel to them.
std::vector<StripRun> MakeStrip(const table::TableState& table, const std::vector<KeptRows>& kept) {
  std::vector<StripRun> strip;
  double total = 0;
  const auto add = [&](StripRun::Kind kind, double width) {
    if (width <= 0) return;
    if (strip.empty() || strip.back().kind != kind) strip.push_back({kind});
    strip.back().share += width;
    total += width;
  };
  for (int64_t file = 0; file < table.num_files(); ++file) {
    const int64_t rows = std::max<int64_t>(kept[file].rows, 1);
    const double per_row = static_cast<double>(std::max<int64_t>(table.identity(file).size, 1)) /
                           static_cast<double>(rows);
    int64_t next = 0;
    for (const prune::RowRange& range : kept[file].selection.ranges()) {
      add(StripRun::Kind::kSkipped, per_row * static_cast<double>(range.begin - next));
      add(range.matched ? StripRun::Kind::kMatched : StripRun::Kind::kRead,
          per_row * static_cast<double>(range.size()));
      next = range.end;
    }
    add(StripRun::Kind::kSkipped, per_row * static_cast<double>(rows - next));
  }
  for (StripRun& run : strip) run.share /= total;
  return strip;
}

class Explainer {
 public:
  Explainer(const Query& query, int64_t files, Operation& operation)
      : query_(query),
        operation_(operation),
        kept_(files),
        without_bounds_(query.filter.columns.size()) {}

  // Thread-safe.
  Status AddFile(const FilePlan& plan) {
    std::unique_ptr<table::OpenedFile> file;
    std::shared_ptr<const table::LiveSet> live;
    for (int index = 0; index < std::ssize(plan.groups); ++index) {
      const GroupPlan& group = plan.groups[index];
      AddVerdicts(plan, group);
      if (group.wanted == 0) continue;
      if (!plan.opened) {
        kept_[plan.index] = {prune::RowSelection({0, group.wanted, /*matched=*/true}), group.rows};
        continue;
      }
      if (!file) {
        ARROW_ASSIGN_OR_RAISE(
            file, table::OpenedFile::Open(*query_.table, plan.file, query_.columns, operation_));
        ARROW_ASSIGN_OR_RAISE(live, table::LiveRows(*plan.file, operation_));
      }
      ARROW_RETURN_NOT_OK(
          InFile(file->path(), AddGroup(*file, live.get(), index, group, kept_[plan.index])));
    }
    return Status::OK();
  }

  Result<Explanation> Finish(const table::TableState& table, const FileVerdicts& files) {
    const auto sources = table.evidence_sources();
    for (size_t source = 0; source < sources.size(); ++source) {
      if (source > 0 && !files.source_spoke[source]) continue;
      ExplainLevel level{"files", sources[source]->evidence_name()};
      for (size_t file = 0; file < files.verdicts.size(); ++file) {
        const bool settled = files.verdicts[file] != prune::Verdict::kSome;
        if (settled && files.settled_by[file] < source) continue;
        Tally(level,
              files.settled_by[file] == source ? files.verdicts[file] : prune::Verdict::kSome);
      }
      result_.levels.push_back(std::move(level));
    }
    result_.levels.push_back(statistics_);
    if (indexed_.total > 0) result_.levels.push_back(indexed_);
    if (bloom_.total > 0) result_.levels.push_back(bloom_);
    pages_.evidence = PagesEvidence();
    result_.levels.push_back(pages_);
    for (int64_t file = 0; file < table.num_files(); ++file) {
      result_.bytes_in_files += table.identity(file).size;
    }

    result_.strip = MakeStrip(table, kept_);
    if (query_.options.skip) {
      result_.coverage = table.indexes().CoverageOf(query_.filter.columns, operation_);
    } else {
      result_.notes.emplace_back("Skipping is off: every row is tested.");
    }
    for (size_t column = 0; column < without_bounds_.size(); ++column) {
      const filter::ColumnPath& path = query_.filter.columns[column];
      for (const table::EvidenceSource* source : sources) {
        ARROW_RETURN_NOT_OK(source->NoteGaps(path, result_.notes, operation_));
      }
      if (without_bounds_[column] == 0) continue;
      result_.notes.push_back(Concat("Column \"", path.name, "\" has no usable bounds in ",
                                     without_bounds_[column], " of the row groups to read."));
    }
    if (without_page_index_ > 0) {
      result_.notes.push_back(Concat("The filter's columns have no page index in ",
                                     without_page_index_, " of the row groups to read."));
    }
    return std::move(result_);
  }

 private:
  std::string PagesEvidence() const {
    if (indexed_.total == 0) return std::string(has_page_index_ ? kPageEvidence : "none");
    return has_page_index_ ? Concat(kPageEvidence, ", ", kIndexEvidence)
                           : std::string(kIndexEvidence);
  }

  void AddVerdicts(const FilePlan& plan, const GroupPlan& group) {
    const std::scoped_lock lock(mutex_);
    if (!plan.opened) {
      result_.rows_to_read += group.wanted;
      result_.rows_fully_matched += group.wanted;
      return;
    }
    Tally(statistics_, group.by_statistics);
    if (plan.file->indexed_rows && group.by_statistics == prune::Verdict::kSome) {
      Tally(indexed_, group.by_index);
    }
    if (group.has_bloom_filter) Tally(bloom_, group.verdict);
  }

  Status AddGroup(const table::OpenedFile& file, const table::LiveSet* live, int index,
                  const GroupPlan& group, KeptRows& kept) {
    const format::RowGroup& extent = file.row_groups()[index];
    prune::RowSelection rows({0, extent.num_rows, /*matched=*/true});
    if (group.verdict == prune::Verdict::kSome) {
      ARROW_ASSIGN_OR_RAISE(PagePlan pages, PlanPages(query_, file, index));
      rows = std::move(pages.rows);
      if (query_.options.skip) ARROW_RETURN_NOT_OK(AddGaps(file, index));
    }
    for (const format::FileField* field : StoredFields(file)) {
      ARROW_ASSIGN_OR_RAISE(const auto pages, file.reader().Pages(*field, index));
      AddPages(pages, rows);
      ARROW_ASSIGN_OR_RAISE(const auto fine, file.reader().FineEvidenceOf(*field, index));
      if (fine.pages) has_page_index_ = true;
    }
    kept.rows = file.reader().num_rows();
    for (const auto& [begin, end, matched] : rows.ranges()) {
      kept.selection.Append({extent.first_row + begin, extent.first_row + end, matched});
    }
    rows = prune::Intersect(rows, table::LiveRowsIn(live, extent, false));
    const std::scoped_lock lock(mutex_);
    result_.rows_to_read += std::min(rows.num_rows(), group.wanted);
    result_.rows_fully_matched += std::min(rows.num_matched_rows(), group.wanted);
    return Status::OK();
  }

  void AddPages(const std::vector<format::PageRun>& runs, const prune::RowSelection& rows) {
    const std::scoped_lock lock(mutex_);
    for (const format::PageRun& run : runs) {
      const prune::Verdict verdict = prune::VerdictOf(rows, run.first_row, run.end_row);
      Tally(pages_, verdict, run.pages);
      if (verdict != prune::Verdict::kNone) result_.bytes_to_read += run.bytes;
    }
  }

  Status AddGaps(const table::OpenedFile& file, int index) {
    ARROW_ASSIGN_OR_RAISE(const prune::FilterEvidence evidence,
                          GroupEvidence(query_, file, index, 1));
    bool any_stored = false;
    bool any_indexed = false;
    const std::scoped_lock lock(mutex_);
    for (size_t column = 0; column < evidence.size(); ++column) {
      const format::FileField* const field = file.sources()[column].described_field();
      if (field == nullptr || field->first_leaf == field->end_leaf) continue;
      ARROW_ASSIGN_OR_RAISE(const auto fine, file.reader().FineEvidenceOf(*field, index));
      any_stored = true;
      any_indexed |= fine.pages;
      constexpr uint8_t kBounded = prune::Evidence::kHasBounds | prune::Evidence::kNoOrdinary;
      without_bounds_[column] += (evidence[column].front()->facts[0] & kBounded) == 0;
    }
    if (any_indexed) has_page_index_ = true;
    without_page_index_ += any_stored && !any_indexed;
    return Status::OK();
  }

  const Query& query_;
  Operation& operation_;
  std::mutex mutex_;
  Explanation result_;
  ExplainLevel statistics_{"row groups", std::string(kStatisticsEvidence)};
  ExplainLevel indexed_{"row groups", std::string(kIndexEvidence)};
  ExplainLevel bloom_{"row groups", std::string(kBloomEvidence)};
  ExplainLevel pages_{"pages", ""};
  std::atomic<bool> has_page_index_ = false;  // Any column that is read does.
  std::vector<KeptRows> kept_;                // For each file.
  std::vector<int64_t> without_bounds_;       // Row groups, for each filter column.
  int64_t without_page_index_ = 0;
};

}  // namespace

Result<Explanation> Explain(const std::shared_ptr<const table::TableState>& table,
                            const std::shared_ptr<const Query>& query, Operation& operation) {
  ARROW_RETURN_NOT_OK(table->LoadAllFiles(operation));  // For their sizes.
  Planner planner(table, query, operation, Recall::kNo);
  Explainer explainer(*query, table->num_files(), operation);
  int64_t files_planned = 0;
  while (!planner.done()) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<FilePlan> wave, planner.NextWave());
    files_planned += std::ssize(wave);
    ARROW_RETURN_NOT_OK(
        operation.ParallelFor(runtime::Pool::kIo, std::ssize(wave), 0,
                              [&](int64_t i) { return explainer.AddFile(wave[i]); }));
  }
  const FileVerdicts& files = planner.file_verdicts();
  ARROW_ASSIGN_OR_RAISE(Explanation result, explainer.Finish(*table, files));
  const int64_t unopened = table->num_files() - files_planned -
                           std::ranges::count(files.verdicts, prune::Verdict::kNone);
  if (unopened > 0) {
    result.notes.push_back(Concat("The limit is met without opening ", unopened, " more files."));
  }
  return result;
}

}  // namespace skipstone::plan
