// Removing from a catalog what no snapshot can see, and keeping the list of files to delete.
// All of it requires an exclusive transaction, and none of it touches a file.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ducklake/catalog.h"

namespace skipstone {

// Removes these files of `table`, and all about them, and schedules them for deletion. A data file
// takes its delete files with it.
Status RetireFiles(Transaction& transaction, const Catalog& catalog, const TableEntry& table,
                   std::span<const int64_t> data_file_ids,
                   std::span<const int64_t> delete_file_ids);

// The same for all the delete files and inlined deletes of these data files, which stay.
Status RetireDeletes(Transaction& transaction, const Catalog& catalog, const TableEntry& table,
                     std::span<const int64_t> data_file_ids);

// Removes the snapshots made at or before `micros`, except for the newest, and then whatever the
// others do not see. Returns their ids.
Result<std::vector<int64_t>> ExpireSnapshots(Transaction& transaction, const Catalog& catalog,
                                             int64_t micros);

struct ScheduledFile {
  int64_t id = 0;
  std::string path;  // Absolute.
  int64_t since_micros = 0;
};
Result<std::vector<ScheduledFile>> ScheduledFiles(Transaction& transaction, const Catalog& catalog);
Status Unschedule(Transaction& transaction, std::span<const int64_t> ids);

// The absolute paths of the data files and delete files of every table, at any snapshot.
Result<std::vector<std::string>> ListedFiles(Transaction& transaction, const Catalog& catalog);

}  // namespace skipstone
