// The members of Transaction that depend on a role's rights.
#include <string>
#include <string_view>

#include "sources/ducklake/sql/database.h"

namespace skipstone::sql {
namespace {

// The PostgreSQL table whose name is the first parameter.
constexpr std::string_view kTheTable = "relname = $1 AND pg_table_is_visible(pg_class.oid)";

Result<bool> TableSatisfies(Transaction& transaction, const std::string& name,
                            std::string_view condition) {
  if (transaction.dialect() != SqlDialect::kPostgres) return transaction.HasTable(name);
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
      transaction.Select({{"1"}}, Concat("pg_class WHERE ", kTheTable, " AND ", condition),
                         {name}));
  return rows.size() > 0;
}

}  // namespace

Result<bool> Transaction::MayUseTable(const std::string& name) {
  std::string condition = "has_table_privilege(oid, 'SELECT')";
  if (writable_) {
    for (const char* right : {"INSERT", "UPDATE", "DELETE"}) {
      condition += Concat(" AND has_table_privilege(oid, '", right, "')");
    }
  }
  return TableSatisfies(*this, name, condition);
}

Result<bool> Transaction::MayCreateTables() {
  if (dialect_ != SqlDialect::kPostgres) return true;
  ARROW_ASSIGN_OR_RAISE(const SqlRows rows,
                        Select({{"1"}},
                               "pg_namespace WHERE nspname = current_schema() AND "
                               "has_schema_privilege(oid, 'CREATE')"));
  return rows.size() > 0;
}

Status Transaction::DiscardTable(const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(const bool owned,
                        TableSatisfies(*this, name, "pg_has_role(relowner, 'USAGE')"));
  if (owned) return Execute("DROP TABLE " + QuoteIdentifier(name));
  ARROW_ASSIGN_OR_RAISE(const bool usable, MayUseTable(name));
  return usable ? Execute("DELETE FROM " + QuoteIdentifier(name)) : Status::OK();
}

Status Transaction::CopyRights(const std::string& model, const std::string& name) {
  if (dialect_ != SqlDialect::kPostgres) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rights,
      Select({{"privilege_type", SqlType::kText}, {"rolname", SqlType::kText}},
             Concat("pg_class CROSS JOIN aclexplode(coalesce(relacl, acldefault('r', relowner))) ",
                    "LEFT JOIN pg_roles ON pg_roles.oid = grantee WHERE ", kTheTable,
                    " AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')"),
             {model}));
  for (int64_t row = 0; row < rights.size(); ++row) {
    const std::string role =
        rights.IsNull(row, 1) ? "PUBLIC" : QuoteIdentifier(rights.Text(row, 1));
    ARROW_RETURN_NOT_OK(Execute(
        Concat("GRANT ", rights.Text(row, 0), " ON ", QuoteIdentifier(name), " TO ", role)));
  }
  return Status::OK();
}

}  // namespace skipstone::sql
