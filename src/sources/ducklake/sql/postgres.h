// Connections to PostgreSQL. libpq is loaded at the first call, so nothing else needs it installed.
#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "sources/ducklake/sql/connection.h"

namespace skipstone::sql {

// `dsn`, which is a list of key=value settings or a URI, as a list of settings without its secrets.
// An error never quotes `dsn`.
Result<std::string> WithoutSecrets(const std::string& dsn);

// Runs the statements `begin`, which start a transaction. Leaves nothing in the server's session.
// REQUIRES: WithoutSecrets(dsn) succeeds, for libpq's own syntax errors quote what they reject.
Result<std::unique_ptr<SqlConnection>> ConnectPostgres(const std::string& dsn,
                                                       const std::string& begin);

}  // namespace skipstone::sql
