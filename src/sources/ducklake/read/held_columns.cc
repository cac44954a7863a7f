#include "sources/ducklake/read/held_columns.h"

#include <set>
#include <utility>

#include "base/memo.h"
#include "sources/ducklake/catalog/columns.h"

namespace skipstone::ducklake {
namespace {

class HeldByStatistics final : public table::HeldColumns {
 public:
  explicit HeldByStatistics(const TableRows& table)
      : catalog_(table.catalog), table_id_(table.table.id), columns_(table.columns) {}

  Result<bool> Holds(const table::DataFile& file, int32_t field_id) const override {
    {
      const ShortLock lock(this);
      asked_.insert(field_id);
    }
    const auto added =
        added_at_[field_id].GetOrSet([&] { return ColumnHistory(columns_).AddedAt(field_id); });
    if (file.snapshot_id < *added) return false;
    const auto holders = holders_[field_id].GetOrMake([&] { return Load(field_id); });
    // A catalog that cannot be asked proves nothing.
    if (!holders.ok() && KindOf(holders.status()) == ErrorKind::kCatalog) return false;
    ARROW_RETURN_NOT_OK(holders);
    return (*holders)->contains({file.identity.catalog_id, file.identity.size});
  }

  std::vector<int64_t> Excused(const table::DataFile& file) const override {
    std::vector<int64_t> leaves;
    {
      const ShortLock lock(this);
      leaves.assign(asked_.begin(), asked_.end());
    }
    std::erase_if(leaves,
                  [&](int64_t id) { return Holds(file, static_cast<int32_t>(id)).ValueOr(false); });
    return leaves;
  }

 private:
  using Files = std::set<std::pair<int64_t, int64_t>>;  // Ids and sizes.

  Result<std::shared_ptr<const Files>> Load(int32_t field_id) const {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog_.BeginRead());
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows rows,
        transaction.Select(
            {{"f.data_file_id"}, {"f.file_size_bytes"}},
            "ducklake_file_column_stats s CROSS JOIN ducklake_data_file f WHERE s.column_id = $2 "
            "AND s.table_id = $1 AND s.value_count > 0 AND f.data_file_id = s.data_file_id",
            {table_id_, int64_t{field_id}}));
    auto files = std::make_shared<Files>();
    for (int64_t row = 0; row < rows.size(); ++row)
      files->emplace(rows.Int(row, 0), rows.Int(row, 1));
    return files;
  }

  Catalog catalog_;
  int64_t table_id_;
  sql::SqlRows columns_;
  Memos<int64_t> added_at_;
  Memos<Files> holders_;
  mutable std::set<int32_t> asked_;  // Under a ShortLock.
};

}  // namespace

std::shared_ptr<const table::HeldColumns> HeldColumnsOf(const TableRows& table) {
  return std::make_shared<HeldByStatistics>(table);
}

}  // namespace skipstone::ducklake
