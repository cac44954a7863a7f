#include "sources/ducklake/sql/json_check.h"

#include <sqlite3.h>

namespace skipstone::sql {

Result<JsonCheck> JsonCheck::Make() {
  JsonCheck check;
  sqlite3* database = nullptr;
  int code =
      sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  check.database_ = {database, sqlite3_close_v2};
  sqlite3_stmt* statement = nullptr;
  if (code == SQLITE_OK) {
    code = sqlite3_prepare_v2(database, "SELECT json_valid(?)", -1, &statement, nullptr);
  }
  check.statement_ = {statement, sqlite3_finalize};
  if (code == SQLITE_OK) return check;
  return Error(ErrorKind::kOther, "SQLite cannot check JSON: ", sqlite3_errmsg(database));
}

Result<bool> JsonCheck::IsJson(std::string_view text) {
  // SQLite would stop at a NUL, which JSON allows only as an escape.
  if (text.empty() || text.find('\0') != std::string_view::npos) return false;
  sqlite3_stmt* const statement = statement_.get();
  sqlite3_reset(statement);
  int code =
      sqlite3_bind_text64(statement, 1, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  if (code == SQLITE_OK) code = sqlite3_step(statement);
  if (code == SQLITE_ROW) return sqlite3_column_int(statement, 0) != 0;
  return Error(ErrorKind::kOther, "SQLite cannot check JSON: ", sqlite3_errstr(code));
}

}  // namespace skipstone::sql
