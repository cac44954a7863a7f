#include "scan/top_search.h"

#include <arrow/array/array_base.h>
#include <arrow/table.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <queue>
#include <string>
#include <utility>

#include "plan/prune_files.h"
#include "plan/prune_row_groups.h"
#include "runtime/key_sort.h"
#include "runtime/polling_order.h"
#include "scan/take.h"
#include "scan/task_reader.h"
#include "types/cell_reader.h"

namespace skipstone::scan {
namespace {

constexpr int64_t kKeyBatchBytes = 4 << 20;
constexpr size_t kPollRows = 64 << 10;

// The rows with the least keys among those offered.
class BestRows {
 public:
  struct Row {
    std::string key;
    table::RowAddress address;
  };

  explicit BestRows(int64_t limit) : limit_(limit) {}

  // The last of the best, as of the last Trim(). Null until there are enough.
  const Row* cutoff() const { return trimmed_ ? &rows_[limit_ - 1] : nullptr; }
  bool MayImprove(const std::string& key) const { return !trimmed_ || key < cutoff()->key; }

  void Offer(const std::string& key, table::RowAddress address) {
    if (MayImprove(key)) rows_.push_back({key, address});
  }
  Status Offer(const BestRows& other) {
    for (size_t done = 0; const Row& row : other.rows_) {
      if (++done % kPollRows == 0) ARROW_RETURN_NOT_OK(runtime::PollThisThread());
      Offer(row.key, row.address);
      if (crowded()) ARROW_RETURN_NOT_OK(Trim());
    }
    return Status::OK();
  }

  // Then it is time for a Trim().
  bool crowded() const { return std::ssize(rows_) / 2 - 512 > limit_; }
  Status Trim() {
    if (std::ssize(rows_) < limit_) return Status::OK();
    trimmed_ = false;
    ARROW_RETURN_NOT_OK(runtime::WithPollingLess([&](auto less) {
      std::ranges::nth_element(rows_, rows_.begin() + (limit_ - 1), less, &Row::key);
    }));
    rows_.resize(limit_);
    trimmed_ = true;
    return Status::OK();
  }

  // Rows that tie come in the order of their addresses.
  Result<std::vector<table::RowAddress>> Sorted(Operation& operation) {
    const runtime::KeyWords words = [&](int64_t index, int64_t depth) -> std::optional<uint64_t> {
      const Row& row = rows_[index];
      const int64_t past = depth - ((std::ssize(row.key) + 7) / 8);
      if (past < 0) return runtime::WordOf(row.key, depth);
      if (past > 1) return std::nullopt;
      return past == 0 ? row.address.file : row.address.position;
    };
    ARROW_ASSIGN_OR_RAISE(auto order, runtime::SortByKeys(std::ssize(rows_), words, operation));
    order.resize(std::min(std::ssize(order), limit_));
    std::vector<table::RowAddress> addresses(order.size());
    for (size_t i = 0; i < order.size(); ++i) {
      if (i % kPollRows == 0) ARROW_RETURN_NOT_OK(operation.Poll());
      addresses[i] = rows_[order[i]].address;
    }
    for (size_t i = 0; !rows_.empty(); ++i, rows_.pop_back()) {
      if (i % kPollRows == 0) ARROW_RETURN_NOT_OK(operation.Poll());
    }
    return addresses;
  }

 private:
  int64_t limit_;
  bool trimmed_ = false;
  std::vector<Row> rows_;
};

// A file that has not been opened, or one of its row groups.
struct Zone {
  std::string least_key;  // No row of the zone has a smaller one.
  int64_t file = 0;
  std::shared_ptr<const plan::Piece> group;

  // At equal keys a row group goes first: reading it may make the file needless.
  bool operator>(const Zone& other) const {
    const int order = least_key.compare(other.least_key);
    return order != 0 ? order > 0 : std::pair(!group, file) > std::pair(!other.group, other.file);
  }
};

// Visits zones from the most promising on, in rounds that grow, until none can improve the result.
// Inside a zone the cutoff is one more condition of the filter, so it skips pages too.
class Search {
 public:
  Search(const table::TableState& table, const plan::Query& query, Operation& operation)
      : table_(table),
        query_(query),
        first_(query.order[0]),
        operation_(operation),
        limit_(query.options.limit.value_or(INT64_MAX)),
        best_(limit_) {}

  Result<std::vector<table::RowAddress>> Run() {
    if (limit_ == 0) return std::vector<table::RowAddress>();
    keys_ = ForKeys(query_);
    if (keys_->reads_row_ids()) {
      ARROW_RETURN_NOT_OK(table_.LearnRowIds(table_.num_files(), operation_));
    }
    ARROW_RETURN_NOT_OK(AddFiles());
    int64_t files_per_round = 1;
    int64_t groups_per_round = 1;
    while (!zones_.empty() && best_.MayImprove(zones_.top().least_key)) {
      const bool groups = zones_.top().group != nullptr;
      int64_t& size = groups ? groups_per_round : files_per_round;
      std::vector<Zone> round;
      for (; std::ssize(round) < size && !zones_.empty() &&
             best_.MayImprove(zones_.top().least_key) && (zones_.top().group != nullptr) == groups;
           zones_.pop()) {
        round.push_back(zones_.top());
      }
      if (std::ssize(round) == size) size *= 2;
      ARROW_RETURN_NOT_OK(groups ? ReadGroups(round) : OpenFiles(round));
    }
    return best_.Sorted(operation_);
  }

 private:
  // The query's filter, with the sort columns and then the position as its output.
  std::shared_ptr<const plan::Query> ForKeys(const plan::Query& filtered) const {
    std::vector<filter::ColumnPath> output;
    output.reserve(query_.order.size() + 1);
    for (const plan::SortColumn& column : query_.order) output.push_back(column.path());
    output.push_back(table::PositionColumn());
    return filtered.WithOutput(std::move(output));
  }

  Status AddFiles() {
    ARROW_ASSIGN_OR_RAISE(verdicts_, plan::JudgeFiles(table_, *keys_, operation_));
    std::vector<int64_t> files;
    std::vector<Zone> zones;
    for (int64_t file = 0; file < table_.num_files(); ++file) {
      if (verdicts_.verdicts[file] == prune::Verdict::kNone) continue;
      files.push_back(file);
      zones.push_back({.file = file});
    }
    for (const table::EvidenceSource* source : table_.evidence_sources()) {
      if (!query_.options.skip) break;
      ARROW_ASSIGN_OR_RAISE(const auto known,
                            source->FileEvidence(first_.path(), files, operation_));
      if (!known) continue;
      for (Zone& zone : zones) {
        zone.least_key = std::max(zone.least_key, first_.LeastKey(*known, zone.file));
      }
    }
    zones_ = Queue(std::greater(), std::move(zones));
    return Status::OK();
  }

  Result<std::vector<Zone>> GroupsOf(const Zone& file) const {
    ARROW_ASSIGN_OR_RAISE(
        const plan::FilePlan plan,
        plan::PlanFile(table_, *keys_, file.file, verdicts_.verdicts[file.file], operation_));
    std::vector<Zone> groups;
    if (std::ranges::none_of(plan.groups, &plan::GroupPlan::rows)) return groups;
    const auto count = static_cast<int>(plan.groups.size());
    ARROW_ASSIGN_OR_RAISE(
        const auto opened,
        table::OpenedFile::Open(*query_.table, plan.file, {&first_.path(), 1}, operation_));
    ARROW_ASSIGN_OR_RAISE(const auto known, opened->GroupEvidence(0, 0, count));
    for (int index = 0; index < count; ++index) {
      const plan::GroupPlan& group = plan.groups[index];
      if (group.rows == 0) continue;
      Zone& zone = groups.emplace_back(file);
      if (known && query_.options.skip) {
        zone.least_key = std::max(zone.least_key, first_.LeastKey(*known, index));
      }
      zone.group = std::make_shared<plan::Piece>(
          plan::Piece{.file = plan.file,
                      .first_group = index,
                      .num_groups = 1,
                      .matched = group.verdict == prune::Verdict::kAll,
                      .rows = group.rows,
                      .wanted = group.rows});
    }
    return groups;
  }

  Status OpenFiles(const std::vector<Zone>& files) {
    std::vector<std::vector<Zone>> found(files.size());
    ARROW_RETURN_NOT_OK(
        operation_.ParallelFor(runtime::Pool::kIo, std::ssize(files), 0,
                               [&](int64_t i) { return GroupsOf(files[i]).Value(&found[i]); }));
    for (auto& groups : found) {
      for (Zone& group : groups) zones_.push(std::move(group));
    }
    return Status::OK();
  }

  // Brings narrowed_ up to date with the cutoff.
  Status Narrow() {
    const BestRows::Row* const cutoff = best_.cutoff();
    if (cutoff == nullptr || !query_.options.skip || cutoff->key == narrowed_at_)
      return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto row,
                          TakeAddresses(table_, *plan::Query::Unfiltered(query_, {first_.path()}),
                                        {&cutoff->address, 1}, operation_));
    const Expr before = first_.Before(row->column(0)->chunk(0), query_.order.size() > 1);
    plan::Query narrowed = query_;
    ARROW_ASSIGN_OR_RAISE(narrowed.filter,
                          filter::BindAlso(query_.filter, before, query_.table->name_schema()));
    narrowed_ = ForKeys(narrowed);
    narrowed_at_ = cutoff->key;
    return Status::OK();
  }

  Status ReadGroup(const Zone& zone, BestRows& found) const {
    const auto task = std::make_shared<plan::ReadTask>(plan::ReadTask{{*zone.group}});
    task->pieces[0].matched &= narrowed_ == nullptr;
    TaskReader reader(narrowed_ ? *narrowed_ : *keys_, task, operation_);
    std::string key;
    while (!reader.done()) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, reader.Next({.bytes = kKeyBatchBytes}));
      if (!batch) continue;
      std::vector<types::CellReader> cells;
      for (const ArrayPtr& column : batch->column_data()) cells.emplace_back(*column);
      const auto offer = [&](int64_t row) {
        key.clear();
        for (size_t i = 0; i < query_.order.size(); ++i)
          query_.order[i].AppendKey(cells[i], row, key);
        found.Offer(key, {zone.file, static_cast<int64_t>(cells.back().Key(row))});
      };
      // From both ends inward: if the rows are sorted either way, the best come at once.
      for (int64_t low = 0, high = batch->num_rows(); low < high;) {
        offer(--high);
        if (low < high) offer(low++);
        if (found.crowded()) ARROW_RETURN_NOT_OK(found.Trim());
      }
    }
    return found.Trim();
  }

  Status ReadGroups(const std::vector<Zone>& groups) {
    ARROW_RETURN_NOT_OK(Narrow());
    std::mutex mutex;
    ARROW_RETURN_NOT_OK(
        operation_.ParallelFor(runtime::Pool::kCpu, std::ssize(groups), 1, [&](int64_t i) {
          std::unique_lock lock(mutex);
          if (!best_.MayImprove(groups[i].least_key)) return Status::OK();
          lock.unlock();
          BestRows found(limit_);
          ARROW_RETURN_NOT_OK(ReadGroup(groups[i], found));
          lock.lock();
          return best_.Offer(found);
        }));
    const Operation::Scope scope(operation_);
    return best_.Trim();
  }

  using Queue = std::priority_queue<Zone, std::vector<Zone>, std::greater<>>;

  const table::TableState& table_;
  const plan::Query& query_;
  const plan::SortColumn& first_;
  Operation& operation_;
  int64_t limit_;
  BestRows best_;
  std::shared_ptr<const plan::Query> keys_;
  std::shared_ptr<const plan::Query> narrowed_;  // keys_, and only the rows before the cutoff.
  std::string narrowed_at_;
  plan::FileVerdicts verdicts_;
  Queue zones_;
};

}  // namespace

Result<std::vector<table::RowAddress>> FindTopRows(const table::TableState& table,
                                                   const plan::Query& query, Operation& operation) {
  return Search(table, query, operation).Run();
}

}  // namespace skipstone::scan
