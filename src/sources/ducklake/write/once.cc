#include "sources/ducklake/write/once.h"

#include "sources/ducklake/catalog/commit_ids.h"

namespace skipstone::ducklake {

Result<std::optional<int64_t>> FindCommit(const LakeState& table, const std::string& commit_id) {
  const Catalog& catalog = table.rows().catalog;
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
  return FindCommit(catalog, transaction, table.rows().table.id, commit_id);
}

Result<Written> WriteOnce(const LakeState& table, const WriteOptions& options, Operation& operation,
                          const std::function<Result<Written>()>& write) {
  const auto landed = [&]() -> Result<std::optional<Written>> {
    ARROW_ASSIGN_OR_RAISE(const auto snapshot, FindCommit(table, options.commit_id));
    if (!snapshot) return std::nullopt;
    Written written = {{.snapshot_id = *snapshot, .already_committed = true}};
    if (*snapshot > table.files().list.snapshot()) {
      written.state = Conclude(table, written.result, operation).state;
    }
    return written;
  };
  return Once<Written>(options, landed, write);
}

}  // namespace skipstone::ducklake
