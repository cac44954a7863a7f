// Reads the footers of the files that survive, a wave at a time, until the limit is met.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plan/prune_files.h"
#include "plan/prune_row_groups.h"

namespace skipstone::plan {

// Takes the fully matched zones whose rows it can do without, such as those that it only counts.
// They are left out of the plan. Thread-safe.
class ZoneTaker {
 public:
  virtual ~ZoneTaker() = default;

  // Sets the verdicts of the files that it takes to kNone.
  virtual Status TakeFiles(const table::TableState& table, std::span<prune::Verdict> verdicts) = 0;
  // Leaves no row wanted in the row groups that it takes.
  virtual Status TakeGroups(FilePlan& plan) = 0;
};

// With Recall::kNo the waves, and so the whole plan, depend only on the table and the query.
// One thread at a time.
class Planner {
 public:
  Planner(std::shared_ptr<const table::TableState> table, std::shared_ptr<const Query> query,
          Operation& operation, Recall recall = Recall::kYes);

  // REQUIRES: it has not started, the query has no limit, and `taker` outlives this.
  void OfferZonesTo(ZoneTaker* taker) { taker_ = taker; }

  // The next files. May be empty before done().
  Result<std::vector<FilePlan>> NextWave();
  bool done() const { return done_; }

  // The steps of NextWave(), for a caller that has the footers read elsewhere.
  // Judges the files.
  Status Start();
  // The files of the next wave. REQUIRES: under a limit, the wave before has been settled.
  Result<std::vector<int64_t>> PickFiles();
  void Settle(std::vector<FilePlan>& wave);
  // The files that are yet to be picked, unless a limit is met first. The last is next.
  const std::vector<int64_t>& waiting() const { return waiting_; }

  // REQUIRES: Start() or NextWave() has been called.
  const FileVerdicts& file_verdicts() const { return files_; }
  // How many files have been returned, or proven not to be needed.
  int64_t files_settled() const;

 private:
  void ApplyLimit(std::vector<FilePlan>& wave);

  std::shared_ptr<const table::TableState> table_;
  std::shared_ptr<const Query> query_;
  Operation& operation_;
  Recall recall_;
  ZoneTaker* taker_ = nullptr;
  bool started_ = false;
  bool done_ = false;
  FileVerdicts files_;
  std::vector<int64_t> waiting_;
  int64_t wave_size_ = 1;
  int64_t files_planned_ = 0;
  int64_t exact_rows_ = 0;  // In the fully matched row groups so far.
};

}  // namespace skipstone::plan
