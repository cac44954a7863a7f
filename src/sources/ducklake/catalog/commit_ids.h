// The commit ids that have landed in each table. They outlive their snapshots.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

struct CommitRecord {
  int64_t table_id = -1;
  std::string commit_id;
  int64_t snapshot = 0;
  std::string dropped_name;  // If the commit dropped the table: what its caller called it.
};

// The snapshot in which the id landed, if it has.
Result<std::optional<int64_t>> FindCommit(const Catalog& catalog, sql::Transaction& transaction,
                                          int64_t table_id, const std::string& commit_id);
// By name, since another table may have taken it.
Result<std::optional<int64_t>> FindDrop(const Catalog& catalog, sql::Transaction& transaction,
                                        std::string_view name, const std::string& commit_id);

// That of the commit which made a table under `name`, whatever has become of the table since.
Result<std::optional<CommitRecord>> FindCreation(const Catalog& catalog,
                                                 sql::Transaction& transaction,
                                                 std::string_view name,
                                                 const std::string& commit_id);

// An ErrorKind::kConflict if the id has landed. REQUIRES: the transaction is exclusive.
Status RecordCommit(const Catalog& catalog, sql::Transaction& transaction,
                    const CommitRecord& record);

}  // namespace skipstone::ducklake
