// Reading a task, one batch at a time, so that it can be set aside and taken up by any thread.
#pragma once

#include <memory>

#include "plan/read_task.h"
#include "scan/group_reader.h"
#include "table/live_rows.h"

namespace skipstone::scan {

class TaskReader {
 public:
  // REQUIRES: `query` and `operation` outlive this, and the task has a piece.
  TaskReader(const plan::Query& query, std::shared_ptr<const plan::ReadTask> task,
             Operation& operation);

  // As GroupReader::Next.
  Result<std::shared_ptr<arrow::RecordBatch>> Next(BatchLimits limits);
  bool done() const { return piece_ == task_->pieces.size(); }
  int64_t files_done() const { return files_done_; }

 private:
  Status OpenGroup(const plan::Piece& piece);
  void EndPiece();

  const plan::Query& query_;
  std::shared_ptr<const plan::ReadTask> task_;
  Operation& operation_;
  size_t piece_ = 0;
  int groups_done_ = 0;     // Of the piece.
  int64_t rows_given_ = 0;  // Of the piece.
  int64_t files_done_ = 0;
  std::unique_ptr<table::OpenedFile> file_;
  std::shared_ptr<const table::LiveSet> live_;
  std::unique_ptr<GroupReader> group_;
};

}  // namespace skipstone::scan
