#include "sources/ducklake/catalog/commit_ids.h"

#include <vector>

#include "sources/ducklake/catalog/own_table.h"

namespace skipstone::ducklake {
namespace {

constexpr OwnTable kCommitTable = {
    "skipstone_commit",
    "table_id BIGINT NOT NULL, commit_id VARCHAR NOT NULL, snapshot_id BIGINT NOT NULL, "
    "dropped_name VARCHAR, PRIMARY KEY (lake_uuid, commit_id, table_id)"};

Result<std::optional<int64_t>> FindRecord(const Catalog& catalog, sql::Transaction& transaction,
                                          const std::string& commit_id, std::string_view column,
                                          const SqlValue& value) {
  ARROW_ASSIGN_OR_RAISE(
      const auto rows,
      kCommitTable.Select(catalog, transaction, {{"snapshot_id"}},
                          Concat("AND commit_id = $2 AND ", column, " = $3"), {commit_id, value}));
  if (!rows) return std::nullopt;
  return rows->Int(0, 0);
}

}  // namespace

Result<std::optional<int64_t>> FindCommit(const Catalog& catalog, sql::Transaction& transaction,
                                          int64_t table_id, const std::string& commit_id) {
  return FindRecord(catalog, transaction, commit_id, "table_id", table_id);
}

Result<std::optional<int64_t>> FindDrop(const Catalog& catalog, sql::Transaction& transaction,
                                        std::string_view name, const std::string& commit_id) {
  return FindRecord(catalog, transaction, commit_id, "dropped_name", std::string(name));
}

Result<std::optional<CommitRecord>> FindCreation(const Catalog& catalog,
                                                 sql::Transaction& transaction,
                                                 std::string_view name,
                                                 const std::string& commit_id) {
  enum : uint8_t { kTableId, kSnapshot, kMadeAt };
  ARROW_ASSIGN_OR_RAISE(
      const auto rows,
      kCommitTable.Select(
          catalog, transaction,
          {{"table_id"},
           {"snapshot_id"},
           {"(SELECT min(t.begin_snapshot) FROM ducklake_table t WHERE t.table_id = "
            "skipstone_commit.table_id)"}},
          "AND commit_id = $2 AND dropped_name IS NULL ORDER BY 2", {commit_id}));
  for (int64_t row = 0; rows && row < rows->size(); ++row) {
    CommitRecord record = {rows->Int(row, kTableId), commit_id, rows->Int(row, kSnapshot)};
    if (rows->IsNull(row, kMadeAt)) {
      // Expiry has forgotten the table, so only the record of its drop can have its name.
      ARROW_ASSIGN_OR_RAISE(const auto drop,
                            kCommitTable.Select(catalog, transaction, {{"snapshot_id"}},
                                                "AND table_id = $2 AND dropped_name = $3",
                                                {record.table_id, std::string(name)}));
      if (drop) return record;
    } else if (rows->Int(row, kMadeAt) == record.snapshot) {
      const auto named = catalog.FindTable(transaction, name, record.snapshot);
      if (named.ok() && named->id == record.table_id) return record;
      if (named.status().IsCancelled()) return named.status();
    }
  }
  return std::nullopt;
}

Status RecordCommit(const Catalog& catalog, sql::Transaction& transaction,
                    const CommitRecord& record) {
  ARROW_ASSIGN_OR_RAISE(const auto landed,
                        FindCommit(catalog, transaction, record.table_id, record.commit_id));
  if (landed) {
    return Error(ErrorKind::kConflict, "the commit id has landed in snapshot ", *landed,
                 "; nothing was written");
  }
  return kCommitTable.Insert(
      catalog, transaction, {"table_id", "commit_id", "snapshot_id", "dropped_name"},
      {record.table_id, record.commit_id, record.snapshot,
       record.dropped_name.empty() ? SqlValue() : SqlValue(record.dropped_name)});
}

}  // namespace skipstone::ducklake
