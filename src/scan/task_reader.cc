#include "scan/task_reader.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "plan/prune_pages.h"
#include "table/live_rows.h"

namespace skipstone::scan {

TaskReader::TaskReader(const plan::Query& query, std::shared_ptr<const plan::ReadTask> task,
                       Operation& operation)
    : query_(query), task_(std::move(task)), operation_(operation) {}

Result<std::shared_ptr<arrow::RecordBatch>> TaskReader::Next(BatchLimits limits) {
  ARROW_RETURN_NOT_OK(operation_.Poll());
  if (query_.output.empty() && task_->pieces[piece_].matched) {
    int64_t rows = 0;
    for (; !done() && task_->pieces[piece_].matched; EndPiece())
      rows += task_->pieces[piece_].wanted;
    return arrow::RecordBatch::Make(query_.schema, rows, arrow::ArrayDataVector());
  }

  const plan::Piece& piece = task_->pieces[piece_];
  if (!group_) ARROW_RETURN_NOT_OK(OpenGroup(piece));
  std::shared_ptr<arrow::RecordBatch> batch;
  if (!group_->done()) {
    limits.rows = std::min(limits.rows, piece.wanted - rows_given_);
    ARROW_ASSIGN_OR_RAISE(batch, group_->Next(limits));
    if (batch) rows_given_ += batch->num_rows();
  }
  if (group_->done()) {
    group_.reset();
    ++groups_done_;
  }
  if (groups_done_ == piece.num_groups || rows_given_ == piece.wanted) EndPiece();
  return batch;
}

Status TaskReader::OpenGroup(const plan::Piece& piece) {
  if (!file_ || file_->file() != piece.file) {
    ARROW_ASSIGN_OR_RAISE(
        file_, table::OpenedFile::Open(*query_.table, piece.file, query_.columns, operation_));
    ARROW_ASSIGN_OR_RAISE(live_, table::LiveRows(*piece.file, operation_));
  }
  const int group = piece.first_group + groups_done_;
  if (group >= std::ssize(file_->row_groups())) {
    return Corrupt(file_->path(), ": the file has changed since the task was planned");
  }
  prune::RowSelection rows =
      table::LiveRowsIn(live_.get(), file_->row_groups()[group], piece.matched);
  std::vector<int> conjuncts;
  if (!piece.matched) {
    ARROW_ASSIGN_OR_RAISE(plan::PagePlan pages, plan::PlanPages(query_, *file_, group));
    rows = prune::Intersect(rows, pages.rows);
    conjuncts = std::move(pages.conjuncts);
  }
  group_ =
      std::make_unique<GroupReader>(query_, *file_, group, std::move(rows), std::move(conjuncts));
  return Status::OK();
}

void TaskReader::EndPiece() {
  files_done_ += task_->pieces[piece_++].ends_file;
  group_.reset();
  groups_done_ = 0;
  rows_given_ = 0;
}

}  // namespace skipstone::scan
