#include "sources/ducklake/catalog/own_table.h"

#include <cstdint>
#include <utility>

namespace skipstone::ducklake {
namespace {

constexpr int64_t kOwnRowVersion = 1;

}  // namespace

Result<std::optional<sql::SqlRows>> OwnTable::Select(const Catalog& catalog,
                                                     sql::Transaction& transaction,
                                                     std::vector<sql::SqlColumn> columns,
                                                     std::string_view rest,
                                                     std::vector<SqlValue> params) const {
  ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(name));
  if (!exists) return std::nullopt;
  const int version = static_cast<int>(columns.size());
  columns.push_back({"format_version"});
  params.insert(params.begin(), catalog.identity());
  ARROW_ASSIGN_OR_RAISE(
      sql::SqlRows rows,
      transaction.Select(columns, Concat(name, " WHERE lake_uuid = $1 ", rest), params));
  if (rows.size() == 0) return std::nullopt;
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (rows.Int(row, version) == kOwnRowVersion) continue;
    return Error(ErrorKind::kCatalog, catalog.address(), ": ", name, " has a row of version ",
                 rows.Int(row, version), ", and only ", kOwnRowVersion,
                 " is known; upgrade Skipstone");
  }
  return rows;
}

Status OwnTable::Insert(const Catalog& catalog, sql::Transaction& transaction,
                        std::vector<std::string> columns, std::vector<SqlValue> row) const {
  ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(name));
  if (!exists) {
    ARROW_ASSIGN_OR_RAISE(const bool may_create, transaction.MayCreateTables());
    if (!may_create) {
      return Error(ErrorKind::kArgument, catalog.address(), " lacks the table ", name,
                   ", which this role may not create; have the catalog's owner make the first "
                   "call of this kind");
    }
    ARROW_RETURN_NOT_OK(transaction.Execute(
        Concat("CREATE TABLE ", name,
               " (format_version BIGINT NOT NULL, lake_uuid VARCHAR NOT NULL, ", definition, ")")));
    ARROW_RETURN_NOT_OK(transaction.CopyRights("ducklake_snapshot", name));
  }
  columns.insert(columns.end(), {"format_version", "lake_uuid"});
  row.insert(row.end(), {kOwnRowVersion, catalog.identity()});
  return transaction.Insert(name, columns, row);
}

}  // namespace skipstone::ducklake
