// Telling a lake's file from others that had its id, path and size.
//
// Those three come back when a catalog is made again or restored from a backup. A file that a lake
// wrote has a name that no other has, but one that was registered can have been rewritten in
// between, or have its columns mapped in another way.
#pragma once

#include <cstdint>
#include <map>

#include "io/file.h"
#include "sources/ducklake/sql/database.h"

namespace skipstone::ducklake {

struct TableRows;

// Immutable.
class FileOrigins {
 public:
  // For TableRows::registrations: the snapshots that date the registered ones of `files`.
  static Result<sql::SqlRows> Load(sql::Transaction& transaction, const sql::SqlRows& files);

  FileOrigins() = default;
  FileOrigins(const TableRows& rows, const sql::SqlRows& registrations);

  // Sets the scope and the time of the file in `row` of TableRows::files, or of its delete_files.
  void Stamp(const sql::SqlRows& files, int64_t row, bool is_data,
             io::FileIdentity& identity) const;

 private:
  uint64_t lake_scope_ = 0;
  std::map<int64_t, uint64_t> scope_of_mapping_;
  std::map<int64_t, int64_t> nanos_of_snapshot_;
};

}  // namespace skipstone::ducklake
