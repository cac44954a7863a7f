#include "write/removal.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <utility>

#include "table/delete_file.h"
#include "write/data_writer.h"

namespace skipstone {
namespace {

constexpr int32_t kDataPathFieldId = 2147483646;
constexpr int32_t kPositionFieldId = 2147483645;

ArrayPtr Viewing(std::span<const int64_t> values) {
  return arrow::ArrayData::Make(arrow::int64(), std::ssize(values),
                                {nullptr, arrow::Buffer::Wrap(values.data(), values.size())}, 0);
}

}  // namespace

Result<NewDeleteFile> WriteDeleteFile(TableWrite& write, const std::string& data_path,
                                      std::span<const int64_t> positions,
                                      std::span<const int64_t> snapshots) {
  constexpr size_t kBatchRows = 8 << 10;
  TableDefinition form = {.layout = Layout::kCompact, .target_file_bytes = INT64_MAX};
  form.columns = {{arrow::field("file_path", arrow::utf8()), kDataPathFieldId},
                  {arrow::field("pos", arrow::int64()), kPositionFieldId}};
  if (!snapshots.empty()) form.columns.push_back(EmbeddedColumn(kSnapshotIdFieldId));
  DataWriter writer(write, std::move(form), "", "-delete");
  ARROW_ASSIGN_OR_RAISE(const auto paths,
                        arrow::MakeArrayFromScalar(arrow::StringScalar(data_path),
                                                   std::min(positions.size(), kBatchRows)));
  for (size_t first = 0; first < positions.size(); first += kBatchRows) {
    const size_t rows = std::min(kBatchRows, positions.size() - first);
    arrow::ArrayDataVector columns = {paths->data()->Slice(0, rows),
                                      Viewing(positions.subspan(first, rows))};
    if (!snapshots.empty()) columns.push_back(Viewing(snapshots.subspan(first, rows)));
    ARROW_RETURN_NOT_OK(writer.Add(columns));
  }
  std::vector<NewDataFile> written;
  ARROW_RETURN_NOT_OK(writer.Finish(written));
  NewDeleteFile file = {std::move(written[0].file)};
  if (!snapshots.empty()) file.snapshots = written[0].snapshots;
  return file;
}

Result<FileList> LoadPast(Transaction& transaction, const FileList& files) {
  const TableRows& now = files.rows();
  ARROW_ASSIGN_OR_RAISE(
      TableRows past, TableRows::Load(now.catalog, transaction, now.table, {0, files.snapshot()}));
  past.inlined.clear();
  return FileList::Make(std::move(past));
}

Result<ChangeEvents> DeletionsOf(const FileList& files, int64_t file, const FileList& past,
                                 Operation& operation) {
  const int64_t found =
      past.Find(files.Int(file, FileRow::kDataFileId),
                files.rows().files.Text(file, FileRow::kPath), files.Int(file, FileRow::kBytes));
  if (found < 0) return Conflict(files.rows().table, "is being compacted by another writer");
  return FindEvents(past, found, Change::kDeletion, {0, files.snapshot()}, operation);
}

void Removal::Add(int64_t file, const Rows& positions) {
  for (int64_t i = 0; i < positions.count; ++i) by_file_[file].positions.push_back(positions[i]);
}

Status Removal::Settle(int64_t file, TableWrite& write) {
  OfFile& removal = by_file_[file];
  ARROW_ASSIGN_OR_RAISE(const DataFile data, files_.Visible(file));
  removal.rows = removal.all ? 0 : std::ssize(removal.positions);
  std::vector<int64_t> all = std::move(removal.positions);
  bool is_newer = data.check_row_snapshots;
  for (const DeleteFile& earlier : data.delete_files) {
    ARROW_ASSIGN_OR_RAISE(const auto entries,
                          ReadDeleteFile(earlier, data.num_rows, write.operation()));
    all.insert(all.end(), entries->positions.begin(), entries->positions.end());
    is_newer |=
        std::ranges::any_of(entries->snapshots, [&](int64_t id) { return id > files_.snapshot(); });
  }
  // DuckDB dates its files back, so a handle on the past can see one that holds later changes.
  if (is_newer) {
    return Conflict(files_.rows().table, Concat("has had rows of ", data.identity.path,
                                                " changed since snapshot ", files_.snapshot()));
  }
  all.insert(all.end(), data.deleted_positions.begin(), data.deleted_positions.end());
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  removal.restates_past = !data.delete_files.empty() && !data.deleted_positions.empty();
  const int64_t left = data.num_rows - std::ssize(all);
  if (removal.all) removal.rows = left;
  if (removal.all || left == 0) return Status::OK();
  // DuckDB miscounts a position that is both inlined and in a file.
  std::erase_if(all, [&](int64_t position) {
    return !removal.restates_past && std::ranges::binary_search(data.deleted_positions, position);
  });
  ARROW_ASSIGN_OR_RAISE(removal.deletes, WriteDeleteFile(write, data.identity.path, all));
  return Status::OK();
}

// DuckDB's flush dates a data file's newest delete file back to its first inlined delete. An ended
// delete file would then be visible beside that one, and DuckDB would return the file's rows twice.
// So a delete file is never ended while inlined deletes stay behind.
Status Removal::RestatePast(TableWrite& write, RowChanges& changes) const {
  std::optional<FileList> past;
  for (int64_t file = 0; file < files_.num_data_files(); ++file) {
    if (!by_file_[file].restates_past || by_file_[file].rows == 0) continue;
    if (!past) {
      ARROW_ASSIGN_OR_RAISE(Transaction transaction, files_.rows().catalog.BeginRead());
      ARROW_ASSIGN_OR_RAISE(past, LoadPast(transaction, files_));
    }
    ARROW_ASSIGN_OR_RAISE(const ChangeEvents events,
                          DeletionsOf(files_, file, *past, write.operation()));
    if (events.positions.empty()) return Conflict(files_.rows().table, "has lost some of its past");
    ARROW_ASSIGN_OR_RAISE(
        changes.past_deletes[file],
        WriteDeleteFile(write, files_.path(file), events.positions, events.snapshots));
  }
  return Status::OK();
}

Result<int64_t> Removal::Finish(TableWrite& write, RowChanges& changes) {
  int64_t rows = 0;
  std::vector<int64_t> touched;
  for (int64_t file = 0; file < files_.size(); ++file) {
    const OfFile& removal = by_file_[file];
    if (!files_.is_inlined(file)) {
      if (removal.all || !removal.positions.empty()) touched.push_back(file);
      continue;
    }
    for (const int64_t row : removal.positions) {
      changes.ended_inlined_ids[file].push_back(
          files_.inlined_rows(file).Int(row, InlinedRow::kRowId));
    }
    rows += std::ssize(removal.positions);
  }
  ARROW_RETURN_NOT_OK(write.operation().ParallelFor(
      Pool::kCpu, std::ssize(touched), 0, [&](int64_t i) { return Settle(touched[i], write); }));
  for (const int64_t file : touched) {
    OfFile& removal = by_file_[file];
    rows += removal.rows;
    if (removal.deletes) {
      changes.deletes[file] = *std::move(removal.deletes);
    } else if (removal.rows > 0) {
      changes.ended_files.push_back(file);
    }
  }
  ARROW_RETURN_NOT_OK(RestatePast(write, changes));
  return rows;
}

}  // namespace skipstone
