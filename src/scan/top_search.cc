#include "scan/top_search.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <queue>
#include <utility>

#include "expr/bound_expr.h"
#include "ops/sorter.h"
#include "plan/prune_files.h"
#include "plan/prune_row_groups.h"
#include "scan/task_reader.h"
#include "types/array_writer.h"

namespace skipstone::scan {
namespace {

// Decoded values, such as vectors, are then still in the core's cache when their key is computed.
constexpr int64_t kKeyBatchBytes = 512 << 10;
constexpr int64_t kAddressRows = 64 << 10;

// A file that has not been opened, or one of its row groups.
struct Zone {
  plan::SortPlace first;  // No row of the zone comes before it.
  int64_t file = 0;
  std::shared_ptr<const plan::Piece> group;

  // At equal places a row group goes first: reading it may make the file needless.
  bool operator>(const Zone& other) const {
    const auto order = first <=> other.first;
    return order != 0 ? order > 0 : std::pair(!group, file) > std::pair(!other.group, other.file);
  }
};

// The sort columns, and then the position and the file, by which rows that tie are ordered.
ops::Ordering OrderingOf(const plan::Query& keys, const plan::Query& query) {
  ops::Ordering ordering{.limit = query.options.limit};
  for (const auto& field : keys.schema->fields()) {
    ordering.types.push_back(expr::MakeColumn(0, field->type())->type);
  }
  ordering.types.push_back(arrow::int64());
  const auto count = static_cast<int>(query.order.size());
  for (int i = 0; i < count; ++i) ordering.keys.push_back(query.order[i].AsKey(i));
  ordering.keys.insert(ordering.keys.end(), {{count + 1}, {count}});
  return ordering;
}

// Visits zones from the most promising on, in rounds that grow, until none can improve the result.
// Inside a zone the cutoff is one more condition of the filter, so it skips pages too.
class Search {
 public:
  Search(const table::TableState& table, const plan::Query& query, plan::Projection keys,
         Operation& operation)
      : table_(table),
        query_(query),
        first_(query.order[0]),
        operation_(operation),
        keys_(query.WithOutput(std::move(keys))),
        ordering_(OrderingOf(*keys_, query)),
        best_(ordering_, operation, &unlimited_) {}

  Result<std::vector<table::RowAddress>> Run() {
    if (best_.is_full()) return std::vector<table::RowAddress>();
    if (keys_->reads_row_ids()) {
      ARROW_RETURN_NOT_OK(table_.LearnRowIds(table_.num_files(), operation_));
    }
    ARROW_RETURN_NOT_OK(AddFiles());
    // A computed order gives no cutoff, so small rounds would only leave threads idle.
    constexpr int64_t kLargeRound = 1024;
    int64_t files_per_round = first_.path() != nullptr ? 1 : kLargeRound;
    int64_t groups_per_round = files_per_round;
    while (!zones_.empty() && MayImprove(zones_.top())) {
      const bool groups = zones_.top().group != nullptr;
      int64_t& size = groups ? groups_per_round : files_per_round;
      std::vector<Zone> round;
      for (; std::ssize(round) < size && !zones_.empty() && MayImprove(zones_.top()) &&
             (zones_.top().group != nullptr) == groups;
           zones_.pop()) {
        round.push_back(zones_.top());
      }
      if (std::ssize(round) == size) size *= 2;
      ARROW_RETURN_NOT_OK(groups ? ReadGroups(round) : OpenFiles(round));
    }
    return Addresses();
  }

 private:
  // Evidence is about stored values, so under a computed order any zone may hold the first rows.
  bool skips() const { return query_.options.skip && first_.path() != nullptr; }

  // Rows that tie with the cutoff are as good as it is, unless another column may tell them apart.
  bool MayImprove(const Zone& zone) const {
    if (!cutoff_) return true;
    return query_.order.size() > 1 ? zone.first <= cutoff_place_ : zone.first < cutoff_place_;
  }

  Result<std::vector<table::RowAddress>> Addresses() {
    ARROW_ASSIGN_OR_RAISE(const int64_t rows, best_.Finish());
    std::vector<table::RowAddress> addresses;
    addresses.reserve(rows);
    const size_t position = query_.order.size();
    for (int64_t begin = 0; begin < rows; begin += kAddressRows) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      const int64_t end = std::min(rows, begin + kAddressRows);
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr positions, best_.ReadColumn(position, begin, end));
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr files, best_.ReadColumn(position + 1, begin, end));
      for (int64_t i = 0; i < end - begin; ++i) {
        addresses.push_back({files->GetValues<int64_t>(1)[i], positions->GetValues<int64_t>(1)[i]});
      }
    }
    return addresses;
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
      if (!skips()) break;
      ARROW_ASSIGN_OR_RAISE(const auto known,
                            source->FileEvidence(*first_.path(), files, operation_));
      if (!known) continue;
      for (Zone& zone : zones) {
        zone.first = std::max(zone.first, first_.FirstPlace(*known, zone.file));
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
    std::shared_ptr<const prune::Evidence> known;
    if (skips()) {
      ARROW_ASSIGN_OR_RAISE(
          const auto opened,
          table::OpenedFile::Open(*query_.table, plan.file, {first_.path(), 1}, operation_));
      ARROW_ASSIGN_OR_RAISE(known, opened->GroupEvidence(0, 0, count));
    }
    for (int index = 0; index < count; ++index) {
      if (plan.groups[index].rows == 0) continue;
      Zone& zone = groups.emplace_back(file);
      if (known) zone.first = std::max(zone.first, first_.FirstPlace(*known, index));
      zone.group = std::make_shared<plan::Piece>(plan.WholeGroup(index));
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
    if (!cutoff_ || !query_.options.skip || narrowed_) return Status::OK();
    const Expr before = first_.Before(arrow::MakeArray(cutoff_), query_.order.size() > 1);
    plan::Query narrowed = query_;
    ARROW_ASSIGN_OR_RAISE(narrowed.filter,
                          filter::BindAlso(query_.filter, before, query_.table->name_schema()));
    narrowed_ = narrowed.WithOutput(*keys_->projection);
    return Status::OK();
  }

  Status ReadGroup(const Zone& zone, ops::Sorter& found) const {
    const auto task = std::make_shared<plan::ReadTask>(plan::ReadTask{{*zone.group}});
    task->pieces[0].matched &= narrowed_ == nullptr;
    TaskReader reader(narrowed_ ? *narrowed_ : *keys_, task, operation_);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr file,
                          types::MakeValue(arrow::int64(), types::Int128{zone.file}));
    while (!reader.done()) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, reader.Next({.bytes = kKeyBatchBytes}));
      if (!batch) continue;
      ARROW_ASSIGN_OR_RAISE(auto columns, ops::VectorsOf(batch->column_data()));
      columns.push_back(expr::Vector::Constant(file, batch->num_rows()));
      ARROW_RETURN_NOT_OK(found.Consume(columns, batch->num_rows()));
    }
    return Status::OK();
  }

  Status ReadGroups(const std::vector<Zone>& groups) {
    ARROW_RETURN_NOT_OK(Narrow());
    std::mutex mutex;
    ARROW_RETURN_NOT_OK(
        operation_.ParallelFor(runtime::Pool::kCpu, std::ssize(groups), 1, [&](int64_t i) {
          ops::Sorter found(ordering_, operation_, &unlimited_);
          ARROW_RETURN_NOT_OK(ReadGroup(groups[i], found));
          const std::scoped_lock lock(mutex);
          return best_.Merge(found);
        }));
    if (first_.path() == nullptr) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(cutoff_, best_.Cutoff());
    if (!cutoff_) return Status::OK();
    const plan::SortPlace before = std::exchange(cutoff_place_, first_.PlaceOf(*cutoff_));
    if (before != cutoff_place_) narrowed_ = nullptr;
    return Status::OK();
  }

  using Queue = std::priority_queue<Zone, std::vector<Zone>, std::greater<>>;

  const table::TableState& table_;
  const plan::Query& query_;
  const plan::SortColumn& first_;
  Operation& operation_;
  std::shared_ptr<const plan::Query> keys_;
  ops::Ordering ordering_;
  // The keys are charged to the budget, but never refused: the result is larger, and is not either.
  runtime::MemoryBudget unlimited_{INT64_MAX};
  ops::Sorter best_;
  ArrayPtr cutoff_;  // The first column of the last wanted row so far. Null until there are enough.
  plan::SortPlace cutoff_place_;
  std::shared_ptr<const plan::Query> narrowed_;  // keys_, and only the rows before the cutoff.
  plan::FileVerdicts verdicts_;
  Queue zones_;
};

}  // namespace

Result<std::vector<table::RowAddress>> FindTopRows(const table::TableState& table,
                                                   const plan::Query& query, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(plan::Projection keys, query.SortKeys());
  return Search(table, query, std::move(keys), operation).Run();
}

}  // namespace skipstone::scan
