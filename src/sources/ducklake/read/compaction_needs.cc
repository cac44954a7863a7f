// What a compaction would find to do in a lake's table.
#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "sources/ducklake/catalog/partition_values.h"
#include "sources/ducklake/catalog/table_definition.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone::ducklake {

Result<std::optional<table::CompactionNeeds>> LakeState::FindCompactionNeeds() const {
  const FileList& files = files_.list;
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, rows().catalog.BeginRead());
  ARROW_ASSIGN_OR_RAISE(auto values, LoadPartitionValues(transaction, rows().table.id));
  // A table that we must not write to has no compaction either.
  const int64_t target = TableDefinition::Load(transaction, rows().table, files.snapshot())
                             .ValueOr(TableDefinition())
                             .target_file_bytes;
  const std::vector<int64_t> alterations = files.history().Changes();
  const auto columns_at = [&](int64_t snapshot) {
    return std::ranges::upper_bound(alterations, snapshot) - alterations.begin();
  };
  table::CompactionNeeds needs;
  // Files are joined if they share their columns and their partition.
  std::map<std::tuple<int64_t, int64_t, PartitionValueList>, int64_t> small;
  for (int64_t file = 0; file < files.num_data_files(); ++file) {
    const int64_t id = files.Int(file, FileRow::kDataFileId);
    needs.inlined_deletes += std::ssize(RowsWithKey(rows().inlined_deletes, id));
    const auto [first, last] = files.snapshots(file);
    if (files.Int(file, FileRow::kBytes) < target / 4 && columns_at(first) == columns_at(last)) {
      ++small[{columns_at(first), files.Int(file, FileRow::kPartitionId), values[id]}];
    }
  }
  for (const auto& [kind, count] : small) needs.small_files += count > 1 ? count : 0;
  return needs;
}

}  // namespace skipstone::ducklake
