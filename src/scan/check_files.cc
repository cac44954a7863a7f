#include "scan/check_files.h"

#include <arrow/type.h>

#include <algorithm>
#include <string>
#include <vector>

#include "table/delete_file.h"
#include "table/opened_file.h"
#include "table/table_indexes.h"

namespace skipstone::scan {
namespace {

bool IsRefused(const table::Column& column) {
  return !column.refusal.empty() || std::ranges::any_of(column.children, IsRefused);
}

Status CheckDataFile(const table::TableSchema& table, const table::DataFile& file,
                     Operation& operation) {
  ARROW_RETURN_NOT_OK(file.format->Check(file.identity, {}, operation));
  if (table.is_listing()) return Status::OK();
  std::vector<filter::ColumnPath> columns;
  for (int index = 0; index < std::ssize(table.columns()); ++index) {
    const table::Column& column = table.columns()[index];
    if (!IsRefused(column))
      columns.push_back({{index}, column.field->name(), column.field->type()});
  }
  return table::OpenedFile::Open(table, std::make_shared<table::DataFile>(file), columns, operation)
      .status();
}

Status CheckDeleteFile(const table::DeleteFile& file, int64_t data_rows, Operation& operation) {
  if (file.format) {
    ARROW_RETURN_NOT_OK(file.format->Check(
        file.identity, {.counter = runtime::Counter::kDeleteFilesOpened}, operation));
  }
  return table::ReadDeleteFileAnew(file, data_rows, operation).status();
}

// A segment that is gone, cannot be opened or is of another version is only a warning.
Status CheckSegments(const index::IndexView& view, std::vector<Status>& damage,
                     Operation& operation) {
  for (int64_t name = 0; name < std::ssize(view.names()); ++name) {
    const index::LoadedSegment& loaded = view.Load(name, operation);
    if (!loaded.segment && !index::IsDamage(loaded.failure)) continue;
    io::InputFile input(loaded.identity, operation, std::nullopt);
    const index::ReadPart read = index::PartsOf(input);
    const auto segment = index::Segment::Read(input.identity().size, read);
    const Status status = segment.ok() ? (*segment)->ReadRecords(read).status() : segment.status();
    ARROW_RETURN_NOT_OK(operation.Poll());
    if (status.ok() || !index::IsDamage(status)) continue;
    damage.push_back(Corrupt(view.path(name), ": ", status.message(), "; refresh the indexes"));
  }
  return Status::OK();
}

Status ListDamage(const std::vector<std::vector<Status>>& by_file) {
  constexpr size_t kMostListed = 20;
  std::vector<Status> all;
  for (const auto& some : by_file) all.insert(all.end(), some.begin(), some.end());
  if (all.size() <= 1) return all.empty() ? Status::OK() : all[0];
  std::string message = Concat(all.size(), " files are damaged or missing:");
  for (size_t i = 0; i < std::min(all.size(), kMostListed); ++i) {
    message += "\n  " + all[i].message();
  }
  if (all.size() > kMostListed) message += Concat("\n  and ", all.size() - kMostListed, " more");
  return all[0].WithMessage(message);
}

}  // namespace

Status CheckFiles(const table::TableState& table, Operation& operation) {
  ARROW_RETURN_NOT_OK(table.LoadAllFiles(operation));
  std::vector<std::vector<Status>> damage(table.num_files());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, table.num_files(), 0, [&](int64_t index) {
        const auto note = [&](const Status& status) {
          if (status.ok() || KindOf(status) != ErrorKind::kFile) return status;
          damage[index].push_back(status);
          return Status::OK();
        };
        ARROW_ASSIGN_OR_RAISE(const table::DataFile file, table.File(index, operation));

        ARROW_RETURN_NOT_OK(note(CheckDataFile(*table.schema(), file, operation)));
        for (const auto* deletes : table::MasksOf<table::DeleteFile>(file.masks)) {
          ARROW_RETURN_NOT_OK(note(CheckDeleteFile(*deletes, file.num_rows, operation)));
        }
        for (const auto* deletes : table::MasksOf<table::EqualityDeletes>(file.masks)) {
          for (const auto& each : deletes->files) {
            ARROW_RETURN_NOT_OK(note(deletes->format->Check(
                each->identity, {.counter = runtime::Counter::kDeleteFilesOpened}, operation)));
          }
        }
        return Status::OK();
      }));
  ARROW_RETURN_NOT_OK(
      CheckSegments(*table.indexes().view(operation), damage.emplace_back(), operation));
  return ListDamage(damage);
}

}  // namespace skipstone::scan
