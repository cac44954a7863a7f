#include "sources/ducklake/catalog/partition_values.h"

namespace skipstone::ducklake {

Result<std::map<int64_t, PartitionValueList>> LoadPartitionValues(sql::Transaction& transaction,
                                                                  int64_t table_id) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select(
          {{"data_file_id"}, {"partition_value", SqlType::kText}},
          "ducklake_file_partition_value WHERE table_id = $1 ORDER BY partition_key_index",
          {table_id}));
  std::map<int64_t, PartitionValueList> values;
  for (int64_t row = 0; row < rows.size(); ++row) {
    values[rows.Int(row, 0)].emplace_back(rows.TextOrNull(row, 1));
  }
  return values;
}

}  // namespace skipstone::ducklake
