#include "plan/planner.h"

#include <algorithm>
#include <utility>

namespace skipstone::plan {
namespace {

// Small at first, so that reading starts early, and then large, so that the I/O threads stay busy.
constexpr int64_t kFirstWave = 16;
constexpr int64_t kLargestWave = 2048;

}  // namespace

Planner::Planner(std::shared_ptr<const table::TableState> table, std::shared_ptr<const Query> query,
                 Operation& operation, Recall recall)
    : table_(std::move(table)), query_(std::move(query)), operation_(operation), recall_(recall) {}

int64_t Planner::files_settled() const {
  return table_->num_files() - (done_ ? 0 : std::ssize(waiting_));
}

Status Planner::Start() {
  started_ = true;
  ARROW_ASSIGN_OR_RAISE(files_, JudgeFiles(*table_, *query_, operation_, recall_));
  if (taker_ != nullptr) ARROW_RETURN_NOT_OK(taker_->TakeFiles(*table_, files_.verdicts));
  const ScanOptions& options = query_->options;
  for (int64_t file = table_->num_files(); file-- > 0 && options.limit != 0;) {
    if (files_.verdicts[file] != prune::Verdict::kNone) waiting_.push_back(file);
  }
  if (options.limit && !options.ordered) {
    // Fully matched files can meet the limit with no filtering, so they go first.
    std::ranges::stable_partition(
        waiting_, [&](int64_t file) { return files_.verdicts[file] != prune::Verdict::kAll; });
  }
  // Under a limit, or a filter on row ids, the first files may show that no others are needed.
  if (!options.limit && !query_->filters_row_ids()) wave_size_ = kFirstWave;
  return Status::OK();
}

Result<std::vector<int64_t>> Planner::PickFiles() {
  const int64_t count = std::min(wave_size_, std::ssize(waiting_));
  std::vector<int64_t> picked(waiting_.rbegin(), waiting_.rbegin() + count);
  waiting_.resize(waiting_.size() - count);
  wave_size_ = std::min(2 * wave_size_, kLargestWave);
  ARROW_RETURN_NOT_OK(table_->LoadFiles(picked, operation_));
  if (picked.empty() || !query_->reads_row_ids()) return picked;

  ARROW_ASSIGN_OR_RAISE(const bool learned,
                        table_->LearnRowIds(std::ranges::max(picked) + 1, operation_));
  if (learned && query_->filters_row_ids()) {
    ARROW_ASSIGN_OR_RAISE(files_, JudgeFiles(*table_, *query_, operation_, recall_));
    const auto skipped = [&](int64_t file) {
      return files_.verdicts[file] == prune::Verdict::kNone;
    };
    std::erase_if(picked, skipped);
    std::erase_if(waiting_, skipped);
  }
  return picked;
}

Result<std::vector<FilePlan>> Planner::NextWave() {
  if (!started_) ARROW_RETURN_NOT_OK(Start());
  ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> picked, PickFiles());
  std::vector<FilePlan> wave(picked.size());
  ARROW_RETURN_NOT_OK(
      operation_.ParallelFor(runtime::Pool::kIo, std::ssize(wave), 0, [&](int64_t i) {
        ARROW_ASSIGN_OR_RAISE(
            wave[i], PlanFile(*table_, *query_, picked[i], files_.verdicts[picked[i]], operation_));
        return taker_ != nullptr ? taker_->TakeGroups(wave[i]) : Status::OK();
      }));
  Settle(wave);
  return wave;
}

void Planner::Settle(std::vector<FilePlan>& wave) {
  files_planned_ += std::ssize(wave);
  done_ = waiting_.empty();
  if (query_->options.limit) ApplyLimit(wave);
}

// Only fully matched rows count: of the others, none may match.
void Planner::ApplyLimit(std::vector<FilePlan>& wave) {
  const int64_t limit = *query_->options.limit;
  for (FilePlan& file : wave) {
    for (GroupPlan& group : file.groups) {
      if (exact_rows_ == limit) {
        group.wanted = 0;
      } else if (group.verdict == prune::Verdict::kAll) {
        group.wanted = std::min(group.rows, limit - exact_rows_);
        exact_rows_ += group.wanted;
      }
    }
  }
  if (exact_rows_ < limit) {
    if (exact_rows_ == 0) return;
    // Read no more footers than the rate so far calls for.
    const int64_t per_file = (exact_rows_ + files_planned_ - 1) / files_planned_;
    wave_size_ = std::min(wave_size_, ((limit - exact_rows_ - 1) / per_file) + 1);
    return;
  }
  done_ = true;
  if (query_->options.ordered) return;
  for (FilePlan& file : wave) {
    for (GroupPlan& group : file.groups) {
      if (group.verdict != prune::Verdict::kAll) group.wanted = 0;
    }
  }
}

}  // namespace skipstone::plan
