#include "scan/loader/numbered_rows.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <iterator>
#include <string_view>
#include <utility>

#include "base/path_parts.h"
#include "ops/allowance.h"
#include "plan/prune_files.h"
#include "plan/prune_row_groups.h"
#include "scan/loader/epoch_order.h"
#include "scan/scanned_rows.h"
#include "scan/task_reader.h"
#include "table/relocating.h"

namespace skipstone::scan {

class NumberedRows::Finder {
 public:
  Finder(const plan::Query& query, NumberedRows& out, Operation& operation)
      : table_(*out.table_),
        query_(query),
        out_(out),
        operation_(operation),
        by_id_(query.table->rules().files_embed_ids && table_.locator() != nullptr) {}

  Status Run() {
    if (query_.reads_row_ids()) {
      ARROW_RETURN_NOT_OK(table_.LearnRowIds(table_.num_files(), operation_));
    }
    std::vector<filter::ColumnPath> keys = {table::PositionColumn()};
    if (by_id_) {
      ARROW_ASSIGN_OR_RAISE(keys.emplace_back(), filter::FindColumn(query_.table->name_schema(),
                                                                    RowIdName(*query_.table)));
    }
    ARROW_ASSIGN_OR_RAISE(std::vector<Group> groups, PlanGroups(*query_.WithMoreOutput(keys)));
    const auto of_keys = query_.WithOutput(std::move(keys));
    ARROW_RETURN_NOT_OK(
        operation_.ParallelFor(runtime::Pool::kCpu, std::ssize(groups), 0,
                               [&](int64_t i) { return Read(*of_keys, groups[i]); }));
    out_.charge_ = runtime::Reservation(operation_.runtime().budget, stretches_ * kStretchBytes);
    out_.stretches_.reserve(stretches_);
    for (Group& group : groups) {
      std::ranges::copy(std::exchange(group.found, {}), std::back_inserter(out_.stretches_));
    }
    if (by_id_ && !std::ranges::is_sorted(out_.stretches_, {}, &Stretch::first)) {
      std::ranges::stable_sort(out_.stretches_, {}, &Stretch::first);
    }
    Number();
    return Status::OK();
  }

 private:
  static constexpr int64_t kStretchBytes = sizeof(Stretch);

  struct Group {
    int64_t file = 0;
    plan::Piece piece;
    std::vector<Stretch> found;
  };

  Result<std::vector<Group>> PlanGroups(const plan::Query& query) {
    ARROW_ASSIGN_OR_RAISE(const auto judged, plan::JudgeFiles(table_, query, operation_));
    std::vector<plan::FilePlan> plans(table_.num_files());
    ARROW_RETURN_NOT_OK(
        operation_.ParallelFor(runtime::Pool::kIo, table_.num_files(), 0, [&](int64_t file) {
          const prune::Verdict verdict = judged.verdicts[file];
          if (verdict == prune::Verdict::kNone) return Status::OK();
          return plan::PlanFile(table_, query, file, verdict, operation_).Value(&plans[file]);
        }));
    std::vector<Group> groups;
    out_.row_bytes_.resize(plans.size());
    for (const plan::FilePlan& plan : plans) {
      int64_t rows = 0;
      int64_t bytes = 0;
      for (int index = 0; index < std::ssize(plan.groups); ++index) {
        if (plan.groups[index].rows == 0) continue;
        groups.push_back({plan.index, plan.WholeGroup(index)});
        rows += plan.groups[index].rows;
        bytes += plan.groups[index].bytes;
      }
      if (rows > 0) out_.row_bytes_[plan.index] = bytes / rows;
    }
    return groups;
  }

  Status Read(const plan::Query& keys, Group& group) {
    constexpr int64_t kBatchBytes = 4 << 20;
    const runtime::MemoryBudget& budget = operation_.runtime().budget;
    TaskReader reader(keys, std::make_shared<plan::ReadTask>(plan::ReadTask{{group.piece}}),
                      operation_);
    std::vector<Stretch>& found = group.found;
    while (!reader.done()) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      ARROW_ASSIGN_OR_RAISE(const auto batch, reader.Next({.bytes = kBatchBytes}));
      if (!batch) continue;
      const arrow::ArrayData& id_column = *batch->column_data().back();
      if (id_column.GetNullCount() > 0) return Error(ErrorKind::kRowId, "some rows have no row id");
      const auto* const positions = batch->column_data(0)->GetValues<int64_t>(1);
      const auto* const ids = id_column.GetValues<int64_t>(1);
      const int64_t before = std::ssize(found);
      for (int64_t row = 0; row < id_column.length; ++row) {
        Stretch* const last = found.empty() ? nullptr : &found.back();
        if (last != nullptr && last->address.position + last->rows == positions[row] &&
            last->first + types::Int128{last->rows} == ids[row]) {
          ++last->rows;
        } else {
          found.push_back({ids[row], 1, {group.file, positions[row]}});
        }
      }
      const int64_t stretches = stretches_ += std::ssize(found) - before;
      // They are held twice while they are put in order.
      if (stretches * 2 * kStretchBytes > budget.limit()) {
        return ops::OverBudget("the places of a loader's rows", budget);
      }
    }
    return Status::OK();
  }

  // What stands for a file whose rows never move. Its folder may be mounted elsewhere.
  uint64_t MarkOf(int64_t file) const {
    const io::FileIdentity identity = table_.identity(file);
    uint64_t mark = Scramble(identity.size) ^ (table_.version() ? 0 : identity.change_time_ns);
    for (const char c : NameIn(identity.path)) {
      mark = Scramble(mark) ^ static_cast<uint8_t>(c);
    }
    return mark;
  }

  // The fingerprint takes in the ends of each run of ids, wherever files and row groups cut it.
  void Number() {
    uint64_t& hash = out_.fingerprint_;
    uint64_t next = 0;
    int64_t file = -1;
    for (Stretch& stretch : out_.stretches_) {
      if (!by_id_ && file != stretch.address.file) {
        file = stretch.address.file;
        hash = Scramble(hash ^ MarkOf(file)) ^ out_.size_;
      }
      const auto first = static_cast<uint64_t>(stretch.first);
      if (first != next) hash = Scramble(Scramble(hash) ^ next) ^ first;
      next = first + stretch.rows;
      stretch.first = std::exchange(out_.size_, out_.size_ + stretch.rows);
    }
    hash = Scramble(Scramble(hash) ^ next);
  }

  const table::TableState& table_;
  const plan::Query& query_;
  NumberedRows& out_;
  Operation& operation_;
  bool by_id_;  // Otherwise a row's position serves as its id.
  std::atomic<int64_t> stretches_ = 0;
};

Result<std::shared_ptr<const NumberedRows>> NumberedRows::Find(table::TableState::Ptr table,
                                                               const plan::Query& query,
                                                               Operation& operation) {
  const auto find = [&](const auto& state) -> Result<std::shared_ptr<const NumberedRows>> {
    auto rows = std::make_shared<NumberedRows>();
    rows->table_ = state;
    ARROW_RETURN_NOT_OK(Finder(query, *rows, operation).Run());
    return rows;
  };
  return table::Relocating(std::move(table), operation, find);
}

table::RowAddress NumberedRows::AddressOf(int64_t number) const {
  const Stretch& stretch =
      *std::prev(std::ranges::upper_bound(stretches_, number, {}, &Stretch::first));
  return {stretch.address.file, stretch.address.position + (number - stretch.first)};
}

}  // namespace skipstone::scan
