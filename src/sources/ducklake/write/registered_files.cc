#include "sources/ducklake/write/registered_files.h"

#define XXH_INLINE_ALL
#include <arrow/buffer.h>
#include <arrow/vendored/xxhash.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "sources/ducklake/catalog/expiry.h"
#include "sources/ducklake/write/speller.h"

namespace skipstone::ducklake {
namespace {

// Finds the offered file that a recorded path leads to.
class OfferedByPath {
 public:
  explicit OfferedByPath(const std::vector<OfferedFile>& files) {
    for (const OfferedFile& file : files) files_.emplace(Resolve(file.identity.path), &file);
  }

  const OfferedFile* Find(const std::string& path) {
    const auto found = files_.find(Resolve(path));
    return found == files_.end() ? nullptr : found->second;
  }

 private:
  std::string Resolve(const std::string& path) {
    std::error_code error;
    if (io::IsRemote(path) || !std::filesystem::is_symlink(path, error)) return spell_(path);
    const std::filesystem::path target = std::filesystem::canonical(path, error);
    return error ? spell_(path) : target.native();
  }

  Speller spell_;
  std::map<std::string, const OfferedFile*> files_;
};

// A time when the table had the file, and gave its rows ids.
struct PastRegistration {
  const OfferedFile* file = nullptr;
  int64_t first_row_id = 0;
};

Status RowsAreThere(const OfferedFile& file, const TableWrite& write) {
  return Error(ErrorKind::kArgument, "the rows of ", file.identity.path, " are part of ",
               write.table().entry.name(), " already");
}

// Refuses a file that the table lists, and adds those that only its earlier snapshots do.
Status ExamineListed(sql::Transaction& transaction, int64_t since, OfferedByPath& offered,
                     const TableWrite& write, std::vector<PastRegistration>& past) {
  enum : uint8_t { kPath, kEnd, kBytes, kRows, kFirstRowId };
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows known,
      transaction.Select({{"path", SqlType::kText},
                          {"end_snapshot"},
                          {"file_size_bytes"},
                          {"record_count"},
                          {"row_id_start"}},
                         "ducklake_data_file WHERE table_id = $1 AND begin_snapshot > $2",
                         {write.table().entry.id, since}));
  for (int64_t row = 0; row < known.size(); ++row) {
    const OfferedFile* const file =
        offered.Find(write.Absolute(std::string(known.Text(row, kPath))));
    if (file == nullptr) continue;
    if (known.Int(row, kEnd, -1) < 0) return RowsAreThere(*file, write);
    if (known.Int(row, kBytes, -1) == file->identity.size &&
        known.Int(row, kRows, -1) == file->rows) {
      past.push_back({file, known.Int(row, kFirstRowId, -1)});
    }
  }
  return Status::OK();
}

// Adds what our own table recorded after the snapshot `since`. Returns the files whose names it
// has, for any table and with any content.
Result<std::set<const OfferedFile*>> ExamineRecorded(sql::Transaction& transaction, int64_t since,
                                                     OfferedByPath& offered, int64_t table_id,
                                                     std::vector<PastRegistration>& past) {
  std::set<const OfferedFile*> recorded;
  ARROW_ASSIGN_OR_RAISE(const bool usable, transaction.MayUseTable(kRegisteredTable));
  if (!usable) return recorded;
  enum : uint8_t { kPath, kTable, kHash, kFirstRowId };
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows known,
      transaction.Select(
          {{"path", SqlType::kText}, {"table_id"}, {"footer_hash"}, {"row_id_start"}},
          Concat(kRegisteredTable, " WHERE begin_snapshot > $1"), {since}));
  std::vector<PastRegistration> same;
  std::set<std::pair<const OfferedFile*, int64_t>> others;
  for (int64_t row = 0; row < known.size(); ++row) {
    const OfferedFile* const file = offered.Find(std::string(known.Text(row, kPath)));
    if (file == nullptr) continue;
    recorded.insert(file);
    if (known.Int(row, kTable, -1) != table_id) continue;
    const int64_t first = known.Int(row, kFirstRowId, -1);
    if (known.Int(row, kHash, 0) == file->footer_hash) {
      same.push_back({file, first});
    } else {
      others.emplace(file, first);
    }
  }
  std::erase_if(past, [&](const PastRegistration& each) {
    return others.contains({each.file, each.first_row_id});
  });
  past.insert(past.end(), same.begin(), same.end());
  return recorded;
}

// A file that DuckDB registered has no record. Once it is compacted, the catalog says only that it
// has left some table, so it is refused if it is unchanged and this table has a later file.
Status RefuseUnrecorded(sql::Transaction& transaction, const std::set<const OfferedFile*>& recorded,
                        OfferedByPath& offered, const TableWrite& write) {
  ARROW_ASSIGN_OR_RAISE(const auto scheduled, ScheduledFiles(transaction, write.catalog()));
  for (const ScheduledFile& left : scheduled) {
    const OfferedFile* const file = offered.Find(left.path);
    if (file == nullptr || recorded.contains(file)) continue;
    if (file->identity.change_time_ns / 1000 > left.since_micros) continue;
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows later,
        transaction.Select({{"data_file_id"}},
                           "ducklake_data_file WHERE table_id = $1 AND end_snapshot IS NULL AND "
                           "mapping_id IS NULL AND data_file_id > $2 LIMIT 1",
                           {write.table().entry.id, left.id}));
    if (later.size() == 0) continue;
    return Error(ErrorKind::kArgument, file->identity.path, " has been part of this lake already, ",
                 "and may have been compacted into ", write.table().entry.name(),
                 "; if its rows are not there, append them");
  }
  return Status::OK();
}

Result<bool> HasLiveRows(const table::TableState& table, const PastRegistration& past,
                         Operation& operation) {
  constexpr int64_t kIdsAtOnce = 1 << 16;
  if (past.first_row_id < 0 || past.first_row_id > INT64_MAX - past.file->rows) return false;
  std::vector<int64_t> ids;
  for (int64_t done = 0; done < past.file->rows; done += kIdsAtOnce) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    ids.resize(std::min(kIdsAtOnce, past.file->rows - done));
    std::iota(ids.begin(), ids.end(), past.first_row_id + done);
    ARROW_ASSIGN_OR_RAISE(const auto found, table.Locate(ids, operation));
    if (std::ranges::any_of(found, [](const table::RowAddress& row) { return row.file >= 0; }))
      return true;
  }
  return false;
}

Status RefuseDeletedElsewhere(sql::Transaction& transaction, const std::vector<OfferedFile>& files,
                              int64_t table_id) {
  enum : uint8_t { kPath, kTable, kFile };
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows known,
      transaction.Select({{"path", SqlType::kText}, {"table_id"}, {"data_file_id"}},
                         "ducklake_data_file WHERE table_id <> $1 AND end_snapshot IS NULL AND "
                         "mapping_id IS NOT NULL",
                         {table_id}));
  OfferedByPath offered(files);
  for (int64_t row = 0; row < known.size(); ++row) {
    const std::string path(known.Text(row, kPath));
    if (!io::IsAbsolute(path) || offered.Find(path) == nullptr) continue;
    const std::string inlined = Concat("ducklake_inlined_delete_", known.Int(row, kTable));
    std::vector<std::string> deletes = {"ducklake_delete_file WHERE data_file_id = $1 LIMIT 1"};
    ARROW_ASSIGN_OR_RAISE(const bool has_inlined, transaction.MayUseTable(inlined));
    if (has_inlined) deletes.push_back(inlined + " WHERE file_id = $1 LIMIT 1");
    for (const std::string& source : deletes) {
      ARROW_ASSIGN_OR_RAISE(const sql::SqlRows found,
                            transaction.Select({{"1"}}, source, {known.Int(row, kFile)}));
      if (found.size() == 0) continue;
      return Error(ErrorKind::kArgument, path, " belongs to another table of this DuckLake, which ",
                   "has deleted rows from it; append that table's rows, or the file's, instead");
    }
  }
  return Status::OK();
}

}  // namespace

int64_t HashFooter(const parquet::FileSummary& summary) {
  return static_cast<int64_t>(XXH3_64bits(summary.metadata->data(), summary.metadata->size()));
}

Status RefuseRepeats(const LakeState& table, const std::vector<OfferedFile>& files,
                     const TableWrite& write) {
  OfferedByPath offered(files);
  std::vector<PastRegistration> past;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, write.catalog().BeginRead());
    ARROW_RETURN_NOT_OK(ExamineListed(transaction, -1, offered, write, past));
    ARROW_ASSIGN_OR_RAISE(const auto recorded,
                          ExamineRecorded(transaction, -1, offered, write.table().entry.id, past));
    ARROW_RETURN_NOT_OK(RefuseUnrecorded(transaction, recorded, offered, write));
  }
  std::shared_ptr<const table::TableState> newest;
  for (const PastRegistration& each : past) {
    if (!newest) {
      ARROW_ASSIGN_OR_RAISE(newest, table.Refresh(write.operation()));
    }
    ARROW_ASSIGN_OR_RAISE(const bool live, HasLiveRows(*newest, each, write.operation()));
    if (live) return RowsAreThere(*each.file, write);
  }
  return Status::OK();
}

Status RefuseRecentRepeats(sql::Transaction& transaction, const std::vector<OfferedFile>& files,
                           const TableWrite& write) {
  OfferedByPath offered(files);
  std::vector<PastRegistration> past;
  const int64_t snapshot = write.table().snapshot;
  ARROW_RETURN_NOT_OK(ExamineListed(transaction, snapshot, offered, write, past));
  ARROW_RETURN_NOT_OK(
      ExamineRecorded(transaction, snapshot, offered, write.table().entry.id, past));
  return past.empty() ? Status::OK() : RowsAreThere(*past[0].file, write);
}

Status RecordRegistration(sql::Transaction& transaction, int64_t snapshot,
                          const std::vector<OfferedFile>& files, const TableWrite& write) {
  if (files.empty()) return Status::OK();
  const int64_t table_id = write.table().entry.id;
  ARROW_RETURN_NOT_OK(RefuseDeletedElsewhere(transaction, files, table_id));

  // A role without the rights leaves no record, as DuckDB leaves none.
  ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(kRegisteredTable));
  ARROW_ASSIGN_OR_RAISE(const bool allowed, exists ? transaction.MayUseTable(kRegisteredTable)
                                                   : transaction.MayCreateTables());
  if (!allowed) return Status::OK();
  if (!exists) {
    ARROW_RETURN_NOT_OK(transaction.Execute(
        Concat("CREATE TABLE ", kRegisteredTable,
               " (table_id BIGINT NOT NULL, begin_snapshot BIGINT NOT NULL, path VARCHAR NOT NULL, "
               "footer_hash BIGINT NOT NULL, row_id_start BIGINT NOT NULL)")));
    ARROW_RETURN_NOT_OK(transaction.CopyRights("ducklake_data_file", kRegisteredTable));
  }
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows added,
      transaction.Select(
          {{"row_id_start"}},
          "ducklake_data_file WHERE table_id = $1 AND begin_snapshot = $2 ORDER BY 1",
          {table_id, snapshot}));
  std::vector<SqlValue> values;
  for (int64_t i = 0; i < std::min(added.size(), std::ssize(files)); ++i) {
    values.insert(values.end(), {table_id, snapshot, files[i].identity.path, files[i].footer_hash,
                                 added.Int(i, 0)});
  }
  return transaction.Insert(kRegisteredTable,
                            {"table_id", "begin_snapshot", "path", "footer_hash", "row_id_start"},
                            values);
}

}  // namespace skipstone::ducklake
