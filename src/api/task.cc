#include <utility>

#include "io/wire.h"
#include "scan/scan_run.h"
#include "skipstone/scan.h"

namespace skipstone {

Task::Task(std::shared_ptr<const plan::Query> query, std::shared_ptr<const plan::ReadTask> work,
           std::shared_ptr<Context> context)
    : query_(std::move(query)), work_(std::move(work)), context_(std::move(context)) {}

std::shared_ptr<arrow::Schema> Task::schema() const { return query_->schema; }
std::optional<int64_t> Task::num_rows() const { return work_->exact_rows(); }
int64_t Task::bytes() const { return work_->bytes; }

std::vector<TaskPiece> Task::pieces() const {
  std::vector<TaskPiece> pieces;
  pieces.reserve(work_->pieces.size());
  for (const plan::Piece& piece : work_->pieces) {
    pieces.push_back({piece.file->identity.path, piece.first_group, piece.num_groups, piece.rows,
                      piece.bytes, piece.matched});
  }
  return pieces;
}

Result<std::shared_ptr<Run>> Task::ToBatches(std::shared_ptr<Context> context) const {
  if (!context) context = context_;
  return scan::RunTask(query_, work_, std::move(context));
}

Result<std::shared_ptr<arrow::Table>> Task::Read(std::shared_ptr<Context> context) const {
  ARROW_ASSIGN_OR_RAISE(const auto run, ToBatches(std::move(context)));
  return run->ReadAll();
}

Result<std::string> Task::Serialize() const {
  io::WireWriter out("task");
  work_->Write(out);
  query_->Write(out);
  return out.Finish();
}

Result<Task> Task::Deserialize(std::string_view bytes, std::shared_ptr<Context> context) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open("task", bytes));
  auto work = std::make_shared<plan::ReadTask>(plan::ReadTask::Read(in));
  ARROW_ASSIGN_OR_RAISE(auto query, plan::Query::Read(in));
  return Task(std::move(query), std::move(work), std::move(context));
}

}  // namespace skipstone
