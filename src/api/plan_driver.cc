#include "skipstone/plan_driver.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "api/handles.h"
#include "base/display.h"
#include "plan/footer_messages.h"
#include "plan/packer.h"
#include "plan/planner.h"
#include "sources/ducklake/catalog/commit.h"

namespace skipstone {
namespace {

constexpr int64_t kLargestRequest = 1024;
// How far the readers may get ahead of the oldest file that has no result, in requests each.
constexpr int64_t kRequestsAhead = 4;
constexpr int64_t kSmallestShare = int64_t{1} << 20;
// About what one process reads in the time that it takes to start another.
constexpr int64_t kFilesPerReader = 50'000;
constexpr int64_t kObjectsPerReader = 4'000;

// A file between being picked and being packed.
struct HeldFile {
  plan::FilePlan plan;
  prune::Verdict verdict = prune::Verdict::kSome;
  std::vector<plan::Piece>
      pieces;  // Stand for the groups of `plan`, if a reader has coalesced those.
  bool answered = false;
};

}  // namespace

class PlanDriver::Impl {
 public:
  Impl(std::shared_ptr<const plan::Query> query, std::shared_ptr<Context> context,
       PlanOptions options)
      : query_(std::move(query)),
        context_(std::move(context)),
        options_(options),
        operation_(context_) {}

  Status Start(std::shared_ptr<const table::TableState> table) {
    table_ = std::move(table);
    id_ = ducklake::NewUuid();
    held_.clear();
    first_turn_ = next_turn_ = 0;
    planner_ = std::make_unique<plan::Planner>(table_, query_, operation_,
                                               plan::RecallForTasks(*table_, *query_));
    ARROW_RETURN_NOT_OK(planner_->Start());
    ARROW_RETURN_NOT_OK(table_->LoadFiles(planner_->waiting(), operation_));
    files_at_start_ = std::ssize(planner_->waiting());
    ARROW_ASSIGN_OR_RAISE(task_bytes_, TaskBytes());
    packer_ = plan::Packer(task_bytes_, query_->options.ordered);
    const bool remote =
        files_waiting() > 0 && io::IsRemote(table_->identity(planner_->waiting().back()).path);
    share_ = options_.files_per_reader.value_or(remote ? kObjectsPerReader : kFilesPerReader);
    readers_.reset();
    return Status::OK();
  }

  Result<std::optional<PlanStep>> Next(FooterReaders& readers) {
    PlanStep step;
    while (step.tasks.empty() && !step.restarted) {
      ARROW_RETURN_NOT_OK(failure_);
      failure_ = CatchExceptions([&] { return done() ? Status::OK() : Advance(readers); });
      if (!failure_.ok() && KindOf(failure_) == ErrorKind::kFile) {
        failure_ = CatchExceptions([&] { return Relocate(); });
        step.restarted = failure_.ok();
      }
      operation_.FlushWarnings();
      ARROW_RETURN_NOT_OK(failure_);
      step.tasks = TakeTasks();
      if (done()) break;
    }
    if (step.tasks.empty() && !step.restarted) return std::nullopt;
    return step;
  }

 private:
  int64_t files_waiting() const { return planner_->done() ? 0 : std::ssize(planner_->waiting()); }
  int64_t files_held() const { return std::ssize(held_); }
  bool has_limit() const { return query_->options.limit.has_value(); }
  bool done() const { return files_waiting() == 0 && held_.empty(); }

  // Reads one wave of footers here, or sends one request, or takes one result.
  Status Advance(FooterReaders& readers) {
    // The first few files often meet a limit.
    const bool is_early = has_limit() && files_at_start_ - files_waiting() < share_;
    if (!readers_ && !is_early) ARROW_RETURN_NOT_OK(OpenReaders(readers));
    if (readers_.value_or(1) <= 1) {
      ARROW_ASSIGN_OR_RAISE(const std::vector<plan::FilePlan> wave, planner_->NextWave());
      for (const plan::FilePlan& file : wave) packer_.Add(file);
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const bool has_room, readers.HasRoom());
    if (has_room) {
      ARROW_ASSIGN_OR_RAISE(const auto request, NextRequest(*readers_));
      if (request) return readers.Send(*request);
    }
    ARROW_ASSIGN_OR_RAISE(const auto result, readers.Receive());
    return result ? Accept(*result) : operation_.Poll();
  }

  Status OpenReaders(FooterReaders& readers) {
    readers_ = static_cast<int>(std::min<int64_t>(files_waiting() / share_, options_.max_readers));
    if (*readers_ <= 1) return Status::OK();
    const plan::ReaderInstructions instructions{id_, query_, task_bytes_};
    ARROW_ASSIGN_OR_RAISE(const std::string bytes, instructions.Encode());
    ARROW_ASSIGN_OR_RAISE(readers_, readers.Open(bytes, *readers_));
    if (*readers_ > 1) {
      operation_.Log(Concat("planning ", Counted(files_waiting(), "file"), " with up to ",
                            *readers_, " footer readers"));
    }
    return Status::OK();
  }

  // Unset if there are no files to hand out until more results have come.
  Result<std::optional<std::string>> NextRequest(int64_t readers) {
    ARROW_RETURN_NOT_OK(Hold(readers));
    // Under a limit all readers share one wave.
    const int64_t share = has_limit() ? ((files_held() - 1) / readers) + 1 : RequestSize(readers);
    std::vector<plan::FooterQuestion> questions;
    for (; next_turn_ < first_turn_ + files_held() && std::ssize(questions) < share; ++next_turn_) {
      const HeldFile& file = held_[next_turn_ - first_turn_];
      if (!file.answered) questions.push_back({next_turn_, file.verdict, file.plan.file});
    }
    Pack();
    if (questions.empty()) return std::nullopt;
    return plan::EncodeRequest(id_, questions);
  }

  Status Accept(std::string_view result) {
    ARROW_ASSIGN_OR_RAISE(std::vector<plan::FooterAnswer> answers, plan::DecodeResult(id_, result));
    for (plan::FooterAnswer& answer : answers) {
      if (answer.turn >= next_turn_) {
        return Error(ErrorKind::kArgument, "this footer result answers no request");
      }
      if (answer.turn < first_turn_ || held_[answer.turn - first_turn_].answered) continue;
      HeldFile& file = held_[answer.turn - first_turn_];
      ARROW_RETURN_NOT_OK(CheckLacking(file.plan.file, answer.lacking));
      file.plan.groups = std::move(answer.groups);
      file.pieces = std::move(answer.pieces);
      for (plan::Piece& piece : file.pieces) piece.file = file.plan.file;
      file.answered = true;
    }
    Pack();
    return Status::OK();
  }

  std::vector<Task> TakeTasks() {
    if (done()) packer_.Flush();
    std::vector<Task> tasks;
    for (plan::ReadTask& work : packer_.TakeClosed()) {
      tasks.push_back(Access::Make<Task>(query_, std::move(work), context_));
    }
    return tasks;
  }

  // Starts again if maintenance has moved the table's rows to other files. Else the failure stays.
  Status Relocate() {
    ARROW_ASSIGN_OR_RAISE(auto moved, table_->Relocate(operation_));
    return moved ? Start(std::move(moved)) : failure_;
  }

  Result<int64_t> TaskBytes() const {
    ARROW_ASSIGN_OR_RAISE(const int64_t target, plan::TaskTarget(options_.task_bytes));
    if (options_.least_tasks <= 1) return target;
    int64_t share = 0;
    for (const int64_t file : planner_->waiting()) {
      share += std::min(target - share, table_->identity(file).size / options_.least_tasks);
    }
    return std::min(target, std::max(share, kSmallestShare));
  }

  int64_t RequestSize(int64_t readers) const {
    return std::clamp<int64_t>(files_at_start_ / (kRequestsAhead * readers), 1, kLargestRequest);
  }

  // Picks more files if the next request would be short. Under a limit each wave depends on the
  // results of the one before.
  Status Hold(int64_t readers) {
    const int64_t size = RequestSize(readers);
    const auto wants_more = [&] {
      if (has_limit()) return held_.empty();
      const int64_t asked = next_turn_ - first_turn_;
      return files_held() - asked < size && files_held() < kRequestsAhead * readers * size;
    };
    while (files_waiting() > 0 && wants_more()) {
      ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> picked, planner_->PickFiles());
      std::vector<HeldFile> wave(picked.size());
      ARROW_RETURN_NOT_OK(
          operation_.ParallelFor(runtime::Pool::kIo, std::ssize(wave), 0, [&](int64_t i) {
            HeldFile& file = wave[i];
            file.verdict = planner_->file_verdicts().verdicts[picked[i]];
            ARROW_ASSIGN_OR_RAISE(file.plan, plan::StartFilePlan(*table_, *query_, picked[i],
                                                                 file.verdict, operation_));
            file.answered = !file.plan.opened;
            return Status::OK();
          }));
      std::ranges::move(wave, std::back_inserter(held_));
    }
    return Status::OK();
  }

  // If the catalog says that the file has a column which its reader missed, opening it here tells
  // what is wrong.
  Status CheckLacking(const std::shared_ptr<const table::DataFile>& file,
                      std::span<const int32_t> field_ids) {
    if (!file->held_columns) return Status::OK();
    for (const int32_t field_id : field_ids) {
      ARROW_ASSIGN_OR_RAISE(const bool held, file->held_columns->Holds(*file, field_id));
      if (held)
        return table::OpenedFile::Open(*query_->table, file, query_->columns, operation_).status();
    }
    return Status::OK();
  }

  // Packs the files in their turns, as far as they are answered.
  void Pack() {
    const auto end = std::ranges::find(held_, false, &HeldFile::answered);
    if (has_limit()) {
      if (held_.empty() || end != held_.end()) return;
      std::vector<plan::FilePlan> wave;
      wave.reserve(held_.size());
      for (HeldFile& file : held_) wave.push_back(std::move(file.plan));
      planner_->Settle(wave);
      for (const plan::FilePlan& file : wave) packer_.Add(file);
    } else {
      for (HeldFile& file : std::ranges::subrange(held_.begin(), end)) {
        packer_.Add(file.plan);
        for (plan::Piece& piece : file.pieces) packer_.Add(std::move(piece));
      }
    }
    first_turn_ += end - held_.begin();
    next_turn_ = std::max(next_turn_, first_turn_);
    held_.erase(held_.begin(), end);
  }

  std::shared_ptr<const plan::Query> query_;
  std::shared_ptr<Context> context_;
  PlanOptions options_;
  Operation operation_;
  Status failure_;

  std::shared_ptr<const table::TableState> table_;
  std::string id_;
  std::unique_ptr<plan::Planner> planner_;
  int64_t files_at_start_ = 0;
  int64_t task_bytes_ = 0;
  int64_t share_ = 0;           // The number of files that calls for one reader.
  std::optional<int> readers_;  // Unset until it has been decided.
  plan::Packer packer_{1, false};
  std::deque<HeldFile> held_;
  int64_t first_turn_ = 0;  // That of the first in `held_`.
  int64_t next_turn_ = 0;   // The first that no request has reached.
};

Result<PlanDriver> PlanDriver::Make(const Scan& scan, const PlanOptions& options) {
  if (!Access::Of(scan).query->order.empty()) {
    return Error(ErrorKind::kArgument, "a scan with order_by cannot be cut into separate tasks");
  }
  if (options.files_per_reader.value_or(1) < 1) {
    return Error(ErrorKind::kArgument, "files_per_reader must be at least 1");
  }
  auto impl = std::make_unique<Impl>(Access::Of(scan).query, Access::Of(scan).context, options);
  ARROW_RETURN_NOT_OK(CatchExceptions([&] { return impl->Start(Access::Of(scan).table); }));
  return PlanDriver(std::move(impl));
}

Result<std::optional<int64_t>> PlanDriver::KnownCount(const Scan& scan) {
  if (!Access::Of(scan).query->filter.conjuncts.empty()) return std::nullopt;
  const auto query = Access::Of(scan).query->WithoutOutput();
  const int64_t limit = query->options.limit.value_or(INT64_MAX);
  Operation operation(Access::Of(scan).context);
  return CatchExceptions([&]() -> Result<std::optional<int64_t>> {
    int64_t rows = 0;
    for (int64_t file = 0; file < Access::Of(scan).table->num_files() && rows < limit; ++file) {
      ARROW_ASSIGN_OR_RAISE(const plan::FilePlan plan,
                            plan::StartFilePlan(*Access::Of(scan).table, *query, file,
                                                prune::Verdict::kAll, operation));
      if (plan.opened) return std::nullopt;
      rows += std::min(plan.groups[0].rows, limit - rows);
    }
    return rows;
  });
}

PlanDriver::PlanDriver(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
PlanDriver::PlanDriver(PlanDriver&& other) noexcept = default;
PlanDriver::~PlanDriver() = default;

Result<std::optional<PlanStep>> PlanDriver::Next(FooterReaders& readers) {
  return impl_->Next(readers);
}

}  // namespace skipstone
