#include <utility>

#include "api/formats.h"
#include "api/handles.h"
#include "io/wire.h"
#include "scan/scan_run.h"
#include "scan/top_rows.h"
#include "table/some_files.h"

namespace skipstone {

std::shared_ptr<arrow::Schema> Task::schema() const { return impl_->query->schema; }
std::optional<int64_t> Task::num_rows() const { return impl_->work.exact_rows(); }
int64_t Task::bytes() const { return impl_->work.bytes; }

std::vector<TaskPiece> Task::pieces() const {
  std::vector<TaskPiece> pieces;
  pieces.reserve(impl_->work.pieces.size());
  for (const plan::Piece& piece : impl_->work.pieces) {
    pieces.push_back({piece.file->identity.path, piece.first_group, piece.num_groups, piece.rows,
                      piece.bytes, piece.matched});
  }
  return pieces;
}

Result<std::shared_ptr<Run>> Task::ToBatches(std::shared_ptr<Context> context) const {
  if (!context) context = impl_->context;
  const auto& query = impl_->query;
  const std::shared_ptr<const plan::ReadTask> work(impl_, &impl_->work);
  if (query->order.empty()) return scan::RunTask(query, work, std::move(context));
  // The pieces of a sorted scan are whole files, through which the search chooses its own way.
  std::vector<table::DataFile> files;
  files.reserve(work->pieces.size());
  for (const plan::Piece& piece : work->pieces) files.push_back(*piece.file);
  return scan::RunTopRows(query, table::TableOfFiles(query->table, std::move(files)),
                          std::move(context));
}

Result<std::shared_ptr<arrow::Table>> Task::Read(std::shared_ptr<Context> context) const {
  ARROW_ASSIGN_OR_RAISE(const auto run, ToBatches(std::move(context)));
  return run->ReadAll();
}

Result<std::string> Task::Serialize() const {
  io::WireWriter out("task");
  impl_->work.Write(out);
  impl_->query->Write(out);
  return out.Finish();
}

Result<Task> Task::Deserialize(std::string_view bytes, std::shared_ptr<Context> context) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open("task", bytes));
  auto work = plan::ReadTask::Read(in, ReadAnyFormat);
  ARROW_ASSIGN_OR_RAISE(auto query, plan::Query::Read(in));
  return Access::Make<Task>(std::move(query), std::move(work), std::move(context));
}

}  // namespace skipstone
