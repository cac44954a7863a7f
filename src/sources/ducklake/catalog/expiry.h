// Removing from a catalog what no snapshot can see, and keeping the list of files to delete.
// What changes the catalog requires an exclusive transaction. None of it touches a file.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

// Removes these files of `table`, and all about them, and schedules them for deletion. A data file
// takes its delete files with it.
Status RetireFiles(sql::Transaction& transaction, const Catalog& catalog, const TableEntry& table,
                   std::span<const int64_t> data_file_ids,
                   std::span<const int64_t> delete_file_ids);

// The same for all the delete files and inlined deletes of these data files, which stay.
Status RetireDeletes(sql::Transaction& transaction, const Catalog& catalog, const TableEntry& table,
                     std::span<const int64_t> data_file_ids);

// Removes these snapshots, and then whatever the others do not see.
Status RemoveSnapshots(sql::Transaction& transaction, const Catalog& catalog,
                       std::span<const int64_t> ids);

struct ScheduledFile {
  int64_t id = 0;
  std::string path;  // Absolute.
  int64_t since_micros = 0;
  // As the catalog stores it. Never for a registered file that is named as a lake's files are.
  bool is_relative = false;
};
Result<std::vector<ScheduledFile>> ScheduledFiles(sql::Transaction& transaction,
                                                  const Catalog& catalog);
// What RemoveSnapshots() would add to those.
Result<std::vector<ScheduledFile>> FilesToRetire(sql::Transaction& transaction,
                                                 const Catalog& catalog,
                                                 std::span<const int64_t> snapshots);
Status Unschedule(sql::Transaction& transaction, std::span<const int64_t> ids);

// Marks scheduled files, and `orphans` in the data path, as being deleted. Returns the ids of both.
Result<std::vector<int64_t>> ClaimFiles(sql::Transaction& transaction, std::span<const int64_t> ids,
                                        std::span<const std::string> orphans);
Result<std::vector<ScheduledFile>> ClaimedFiles(sql::Transaction& transaction,
                                                const Catalog& catalog);

// By id, dropped tables included.
Result<std::map<int64_t, TableEntry>> AllTables(sql::Transaction& transaction,
                                                const Catalog& catalog);

// What the catalog still has of a table.
struct TableRemains {
  std::set<int64_t> columns;  // The ids of those that some snapshot sees.
  std::set<int64_t> files;    // The ids of its data files.
  bool is_in_newest_snapshot = false;
};
Result<TableRemains> RemainsOf(sql::Transaction& transaction, int64_t table_id);

// The absolute paths of the data files and delete files of every table, at any snapshot.
Result<std::vector<std::string>> ListedFiles(sql::Transaction& transaction, const Catalog& catalog);

}  // namespace skipstone::ducklake
