// The second step of a purge. Nothing tells which rows a file held once it has left the catalog, so
// this removes all that the table no longer needs, and it needs no record of the first step.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>

#include "io/folder.h"
#include "sources/ducklake/catalog/expiry.h"
#include "sources/ducklake/sql/scrub.h"
#include "sources/ducklake/write/index_expiry.h"
#include "sources/ducklake/write/orphans.h"
#include "sources/ducklake/write/purge.h"
#include "sources/ducklake/write/registered_files.h"
#include "sources/ducklake/write/sweep.h"

namespace skipstone::ducklake {
namespace {

constexpr const char* kTablesAboutFiles[] = {
    "ducklake_file_column_stats", "ducklake_file_variant_stats", "ducklake_file_partition_value"};

class Remains {
 public:
  Remains(const Catalog& catalog, int64_t table_id, Operation& operation, PurgeResult& result)
      : catalog_(catalog), table_id_(table_id), operation_(operation), result_(result) {}

  Status Erase(const std::vector<std::string>& retired, bool delete_external) {
    for (const std::string& path : retired) suspects_.insert(spell_(path));
    if (io::IsRemote(catalog_.data_path())) operation_.NoteRemote();
    ARROW_ASSIGN_OR_RAISE(auto orphans, FindOrphans(catalog_, operation_));
    const ExpireOptions options = {.delete_external = delete_external};
    ExpireResult swept;
    Sweep sweep(catalog_, options, operation_, swept);
    {
      ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, BeginExclusive(catalog_));
      ARROW_RETURN_NOT_OK(Condemn(transaction, std::move(orphans), sweep));
      ARROW_RETURN_NOT_OK(SuspectOriginals(transaction));
      ARROW_RETURN_NOT_OK(ForgetBounds(transaction));
      ARROW_RETURN_NOT_OK(transaction.Commit());
    }
    ARROW_RETURN_NOT_OK(sweep.Delete());
    ARROW_RETURN_NOT_OK(sweep.Release());
    result_.files_deleted = std::move(swept.files_deleted);
    ARROW_RETURN_NOT_OK(PurgeIndexes(catalog_, table_, sweep.known(), operation_));
    ARROW_RETURN_NOT_OK(LookForLeftovers());
    ARROW_ASSIGN_OR_RAISE(const auto traces, sql::Scrub(catalog_.database(), scrubbed_tables_));
    result_.unreached.insert(result_.unreached.end(), traces.begin(), traces.end());
    return Status::OK();
  }

 private:
  std::string FolderOf(const TableEntry& table) {
    return spell_(io::AbsoluteFolder(catalog_.base(), table.directory));
  }

  // The table's files get no period of grace.
  Status Condemn(sql::Transaction& transaction, std::vector<io::FileIdentity> orphans,
                 Sweep& sweep) {
    ARROW_ASSIGN_OR_RAISE(const auto tables, AllTables(transaction, catalog_));
    if (!tables.contains(table_id_)) return Error(ErrorKind::kCatalog, "the table has expired");
    table_ = tables.at(table_id_);
    folder_ = FolderOf(table_);
    std::vector<std::string> folders;
    for (const auto& [id, table] : tables) {
      if (folders.emplace_back(FolderOf(table)) == folder_ && id != table_id_) {
        result_.unreached.push_back(
            Concat("another table has had the name or the folder of ", table_.name(),
                   "; its rows stay until it is dropped and its snapshots have expired"));
      }
    }
    ARROW_ASSIGN_OR_RAISE(const auto listed, ListedFiles(transaction, catalog_));
    ARROW_ASSIGN_OR_RAISE(auto scheduled, ScheduledFiles(transaction, catalog_));
    std::vector<std::string> strays;
    std::erase_if(scheduled, [&](const ScheduledFile& file) {
      const std::string path = spell_(file.path);
      if (path.starts_with(folder_) || suspects_.contains(path)) return false;
      const auto holds = [&](const std::string& folder) { return path.starts_with(folder); };
      // It was registered, and the catalog has forgotten in which table.
      if (std::ranges::none_of(folders, holds)) strays.push_back(path);
      return true;
    });
    suspects_.insert(strays.begin(), strays.end());
    // DuckDB takes no lock, so a file without our mark may be one that it is still writing.
    const FileWriters writers(catalog_);
    std::erase_if(orphans, [&](const io::FileIdentity& file) {
      return !spell_(file.path).starts_with(folder_) ||
             writers.Of(file.path) != FileWriter::kThisCatalog;
    });
    ARROW_RETURN_NOT_OK(sweep.Choose(listed, scheduled, orphans, INT64_MAX));
    return sweep.Claim(transaction);
  }

  // The files that were registered in the table, and whose rows it has copied then or since.
  Status SuspectOriginals(sql::Transaction& transaction) {
    ARROW_ASSIGN_OR_RAISE(const bool usable, transaction.MayUseTable(kRegisteredTable));
    if (!usable) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows recorded,
        transaction.Select({{"path", SqlType::kText}},
                           Concat(kRegisteredTable, " WHERE table_id = $1"), {table_id_}));
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows files,
        transaction.Select({{"path", SqlType::kText}, {"path_is_relative"}},
                           "ducklake_data_file WHERE table_id = $1", {table_id_}));
    std::set<std::string> own;
    for (int64_t row = 0; row < files.size(); ++row) {
      const std::string folder = files.Int(row, 1, 0) != 0 ? folder_ : "";
      own.insert(spell_(catalog_.Absolute(Concat(folder, files.Text(row, 0)))));
    }
    for (int64_t row = 0; row < recorded.size(); ++row) {
      std::string path = spell_(std::string(recorded.Text(row, 0)));
      if (!own.contains(path)) suspects_.insert(std::move(path));
    }
    return Status::OK();
  }

  // A table's bounds only ever widen, so they may be those of rows that went long ago. A column
  // without them is one about which nothing is known.
  Status ForgetBounds(sql::Transaction& transaction) {
    scrubbed_tables_ = {"ducklake_table_column_stats", "ducklake_data_file", "ducklake_delete_file",
                        "ducklake_files_scheduled_for_deletion", kRowIdTable};
    ARROW_RETURN_NOT_OK(transaction.Execute(
        "DELETE FROM ducklake_table_column_stats WHERE table_id = $1", {table_id_}));
    for (const char* name : kTablesAboutFiles) {
      ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(name));
      if (!exists) continue;
      ARROW_RETURN_NOT_OK(transaction.Execute(
          Concat("DELETE FROM ", name, " WHERE table_id = $1 AND data_file_id NOT IN (SELECT ",
                 "data_file_id FROM ducklake_data_file WHERE table_id = $1)"),
          {table_id_}));
      scrubbed_tables_.emplace_back(name);
    }
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows inlined,
        transaction.Select({{"table_name", SqlType::kText}},
                           "ducklake_inlined_data_tables WHERE table_id = $1", {table_id_}));
    for (int64_t row = 0; row < inlined.size(); ++row) {
      scrubbed_tables_.emplace_back(inlined.Text(row, 0));
    }
    return RemoveStrayRecords(transaction);
  }

  // Removes the folders of partitions that have no rows, whose names hold their values, and reports
  // every file that the table does not account for.
  Status LookForLeftovers() {
    ARROW_ASSIGN_OR_RAISE(std::vector<std::string> paths, io::ListBelow(folder_, operation_));
    std::set<std::string> listed;
    {
      ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog_.BeginRead());
      ARROW_ASSIGN_OR_RAISE(const auto files, ListedFiles(transaction, catalog_));
      for (const std::string& path : files) listed.insert(spell_(path));
    }
    const bool is_remote = io::IsRemote(folder_);
    bool is_quiet = true;
    if (!is_remote && !paths.empty()) {
      ARROW_ASSIGN_OR_RAISE(
          is_quiet, io::FolderLock::IsFree(catalog_.Absolute(catalog_.data_path()), operation_));
    }
    std::ranges::sort(paths, std::greater());  // What is in a folder comes before it.
    for (const std::string& path : paths) {
      if (path.find("/_skipstone", folder_.size() - 1) != std::string::npos) continue;
      if (is_remote || !std::filesystem::is_directory(std::filesystem::symlink_status(path))) {
        if (!listed.contains(spell_(path))) suspects_.insert(spell_(path));
      } else if (std::filesystem::is_empty(path) && (!is_quiet || rmdir(path.c_str()) != 0)) {
        result_.unreached.push_back(path + ": this empty folder may be in use; purge again");
      }
    }
    for (const std::string& path : suspects_) {
      if (!io::MayExist(path, operation_)) continue;
      result_.unreached.push_back(
          path + (listed.contains(path)
                      ? ": another table lists this file; purge that one too"
                      : ": this file is not the lake's to delete, or is being written"));
    }
    if (is_remote) {
      result_.unreached.push_back(folder_ +
                                  ": a store that keeps versions still has the deleted objects");
    }
    return Status::OK();
  }

  const Catalog& catalog_;
  int64_t table_id_;
  Operation& operation_;
  PurgeResult& result_;
  Speller spell_;
  TableEntry table_;
  std::string folder_;
  std::set<std::string> suspects_;  // Files that may hold the rows, if they are still there.
  std::vector<std::string> scrubbed_tables_;
};

}  // namespace

Status EraseRemains(const Catalog& catalog, int64_t table_id,
                    const std::vector<std::string>& retired, bool delete_external,
                    Operation& operation, PurgeResult& result) {
  return Remains(catalog, table_id, operation, result).Erase(retired, delete_external);
}

}  // namespace skipstone::ducklake
