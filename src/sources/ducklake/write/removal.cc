#include "sources/ducklake/write/removal.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <utility>

#include "sources/ducklake/catalog/conflicts.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/read_rows.h"
#include "table/delete_file.h"

namespace skipstone::ducklake {
namespace {

constexpr int32_t kDataPathFieldId = 2147483646;
constexpr int32_t kPositionFieldId = 2147483645;
// Each delete file repeats the positions of the one before, and only all of them together tell when
// a row went. So this many are folded into one, which dates its entries.
constexpr int64_t kMostDeleteFiles = 4;

std::vector<int64_t> UnionOfPositions(std::span<const int64_t> a, std::span<const int64_t> b) {
  std::vector<int64_t> both;
  both.reserve(a.size() + b.size());
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
  return both;
}

ArrayPtr Viewing(std::span<const int64_t> values) {
  return arrow::ArrayData::Make(arrow::int64(), std::ssize(values),
                                {nullptr, arrow::Buffer::Wrap(values.data(), values.size())}, 0);
}

}  // namespace

Result<NewDeleteFile> WriteDeleteFile(TableWrite& write, const std::string& data_path,
                                      std::span<const int64_t> positions,
                                      std::span<const int64_t> snapshots) {
  // Each row repeats the path.
  const size_t batch_rows =
      std::clamp<size_t>(BatchBytes(write.operation()) / (data_path.size() + 20), 1, 8 << 10);
  TableDefinition form = {.layout = Layout::kCompact, .target_file_bytes = INT64_MAX};
  form.columns = {{arrow::field("file_path", arrow::utf8()), kDataPathFieldId},
                  {arrow::field("pos", arrow::int64()), kPositionFieldId}};
  if (!snapshots.empty()) form.columns.push_back(EmbeddedColumn(table::kSnapshotIdFieldId));
  DataWriter writer(write, std::move(form), "", "-delete");
  ARROW_ASSIGN_OR_RAISE(const auto paths,
                        arrow::MakeArrayFromScalar(arrow::StringScalar(data_path),
                                                   std::min(positions.size(), batch_rows)));
  for (size_t first = 0; first < positions.size(); first += batch_rows) {
    ARROW_RETURN_NOT_OK(write.operation().Poll());
    const size_t rows = std::min(batch_rows, positions.size() - first);
    arrow::ArrayDataVector columns(snapshots.empty() ? 2 : 3);
    columns[0] = paths->data()->Slice(0, rows);
    columns[1] = Viewing(positions.subspan(first, rows));
    if (!snapshots.empty()) columns[2] = Viewing(snapshots.subspan(first, rows));
    ARROW_RETURN_NOT_OK(writer.Add(columns));
  }
  std::vector<NewDataFile> written;
  ARROW_RETURN_NOT_OK(writer.Finish(written));
  NewDeleteFile file = {std::move(written[0].file)};
  if (!snapshots.empty()) file.snapshots = written[0].snapshots;
  return file;
}

Status DateDeaths(TableWrite& write, const ChangeEvents& deaths, NewDataFile& file) {
  if (std::ssize(deaths) == file.file.rows) file.end_snapshot = std::ranges::max(deaths.snapshots);
  ChangeEvents earlier;
  for (size_t i = 0; i < deaths.size(); ++i) {
    if (deaths.snapshots[i] != file.end_snapshot)
      earlier.Add(deaths.positions[i], deaths.snapshots[i]);
  }
  if (earlier.positions.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(file.deletes,
                        WriteDeleteFile(write, write.table().entry.directory + file.file.path,
                                        earlier.positions, earlier.snapshots));
  return Status::OK();
}

Result<FileList> LoadPast(sql::Transaction& transaction, const FileList& files) {
  const TableRows& now = files.rows();
  ARROW_ASSIGN_OR_RAISE(
      TableRows past, TableRows::Load(now.catalog, transaction, now.table, {0, files.snapshot()}));
  return FileList::Make(std::move(past));
}

Result<ChangeEvents> DeletionsOf(const FileList& files, int64_t file, const FileList& past,
                                 Operation& operation) {
  const int64_t found = FindSameFile(past, files, file);
  if (found < 0) return Conflict(files.rows().table, "is being compacted by another writer");
  return FindEvents(past, found, Change::kDeletion, {0, files.snapshot()}, {}, operation);
}

Result<NewDeleteFile> WritePastDeletes(TableWrite& write, const FileList& files, int64_t file,
                                       const FileList& past) {
  ARROW_ASSIGN_OR_RAISE(const ChangeEvents events,
                        DeletionsOf(files, file, past, write.operation()));
  if (events.positions.empty()) return Conflict(files.rows().table, "has lost some of its past");
  return WriteDeleteFile(write, files.path(file), events.positions, events.snapshots);
}

int64_t Removal::RowsOf(int64_t file) const {
  return files_->is_inlined(file) ? files_->inlined_rows(file).size()
                                  : files_->Int(file, FileRow::kRecords);
}

void Removal::Add(int64_t file, const Rows& positions) {
  by_file_[file].positions.Add(positions, RowsOf(file));
}

void Removal::Keep(int64_t file, const Rows& positions) {
  by_file_[file].kept.Add(positions, RowsOf(file));
}

bool Removal::empty() const { return std::ranges::none_of(by_file_, &OfFile::removes); }

Status Removal::Settle(int64_t file, TableWrite& write) {
  OfFile& removal = by_file_[file];
  ARROW_ASSIGN_OR_RAISE(const table::DataFile data, files_->Visible(file));
  removal.rows = removal.all ? 0 : removal.positions.size();
  removal.is_settled = true;
  std::vector<int64_t> all = removal.positions.Sorted();
  const auto delete_files = table::MasksOf<table::DeleteFile>(data.masks);
  const auto inlined = table::MasksOf<table::DeletedPositions>(data.masks);  // At most one.
  bool is_newer = !table::MasksOf<table::SnapshotWindow>(data.masks).empty();
  for (const table::DeleteFile* earlier : delete_files) {
    ARROW_ASSIGN_OR_RAISE(const auto entries,
                          table::ReadDeleteFile(*earlier, data.num_rows, write.operation()));
    all = UnionOfPositions(all, entries->positions);
    ARROW_RETURN_NOT_OK(write.operation().Poll());
    is_newer |= std::ranges::any_of(entries->snapshots,
                                    [&](int64_t id) { return id > files_->snapshot(); });
  }
  // DuckDB dates its files back, so a handle on the past can see one that holds later changes.
  if (is_newer) {
    return Conflict(files_->rows().table, Concat("has had rows of ", data.identity.path,
                                                 " changed since snapshot ", files_->snapshot()));
  }
  if (!inlined.empty()) all = UnionOfPositions(all, inlined[0]->positions);
  removal.restates_past |= !delete_files.empty() && !inlined.empty();
  const int64_t left = data.num_rows - std::ssize(all);
  if (removal.all) removal.rows = left;
  if (removal.all || left == 0) return Status::OK();
  // DuckDB miscounts a position that is both inlined and in a file.
  std::erase_if(all, [&](int64_t position) {
    return !removal.restates_past && !inlined.empty() &&
           std::ranges::binary_search(inlined[0]->positions, position);
  });
  ARROW_ASSIGN_OR_RAISE(removal.deletes, WriteDeleteFile(write, data.identity.path, all));
  return Status::OK();
}

Status Removal::FindLongPasts(std::span<const int64_t> touched) {
  const TableRows& rows = files_->rows();
  const auto has_deletes = [&](int64_t file) {
    return !RowsWithKey(rows.delete_files, files_->Int(file, FileRow::kDataFileId)).empty();
  };
  if (std::ranges::none_of(touched, has_deletes)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, rows.catalog.BeginRead());
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows ids,
      transaction.Select({{"data_file_id"}},
                         Concat("ducklake_delete_file WHERE table_id = $1 GROUP BY data_file_id ",
                                "HAVING count(*) >= ", kMostDeleteFiles, " ORDER BY 1"),
                         {rows.table.id}));
  for (const int64_t file : touched) {
    by_file_[file].restates_past =
        has_deletes(file) && !RowsWithKey(ids, files_->Int(file, FileRow::kDataFileId)).empty();
  }
  return Status::OK();
}

// DuckDB's flush dates a data file's newest delete file back to its first inlined delete. An ended
// delete file would then be visible beside that one, and DuckDB would return the file's rows twice.
// So a delete file is never ended while inlined deletes stay behind.
Status Removal::RestatePast(TableWrite& write, std::span<const int64_t> touched) {
  std::optional<FileList> past;
  for (const int64_t file : touched) {
    if (!by_file_[file].restates_past || by_file_[file].rows == 0) continue;
    if (!past) {
      ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, files_->rows().catalog.BeginRead());
      ARROW_ASSIGN_OR_RAISE(past, LoadPast(transaction, *files_));
    }
    ARROW_ASSIGN_OR_RAISE(by_file_[file].past, WritePastDeletes(write, *files_, file, *past));
  }
  return Status::OK();
}

Result<int64_t> Removal::Finish(TableWrite& write, RowChanges& changes) {
  std::vector<int64_t> touched;
  for (int64_t file = 0; file < files_->num_data_files(); ++file) {
    if (by_file_[file].removes() && !by_file_[file].is_settled) touched.push_back(file);
  }
  ARROW_RETURN_NOT_OK(FindLongPasts(touched));
  ARROW_RETURN_NOT_OK(
      write.operation().ParallelFor(runtime::Pool::kCpu, std::ssize(touched), 0,
                                    [&](int64_t i) { return Settle(touched[i], write); }));
  ARROW_RETURN_NOT_OK(RestatePast(write, touched));
  changes = {.added = std::move(changes.added)};
  int64_t rows = 0;
  for (int64_t file = 0; file < files_->num_data_files(); ++file) {
    const OfFile& removal = by_file_[file];
    rows += removal.rows;
    if (removal.past) changes.past_deletes[file] = *removal.past;
    if (removal.deletes) {
      changes.deletes[file] = *removal.deletes;
    } else if (removal.rows > 0) {
      changes.ended_files.push_back(file);
    }
  }
  for (int64_t file = files_->num_data_files(); file < files_->size(); ++file) {
    for (const int64_t row : by_file_[file].positions.Sorted()) {
      changes.ended_inlined_ids[file].push_back(
          files_->inlined_rows(file).Int(row, InlinedRow::kRowId));
      ++rows;
    }
  }
  return rows;
}

}  // namespace skipstone::ducklake
