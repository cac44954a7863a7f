// Connections to SQLite files.
#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "sources/ducklake/sql/connection.h"

namespace skipstone::sql {

// Begins a transaction. Never creates the file. Its locks hold against every other user of the
// file, in this process too. fork() waits while a connection is in use, because a child could
// inherit SQLite's mutexes locked. REQUIRES: while it holds one connection, a thread opens no other
// and does not fork.
Result<std::unique_ptr<SqlConnection>> ConnectSqlite(const std::string& path, bool writable);

// Up to `bytes` from the start of a file, which `create` makes unless it is there. Unlike open()
// and close(), this leaves in place the locks that a database engine in this process has on the
// file.
Result<std::string> PeekAtDatabase(const std::string& path, size_t bytes, bool create = false);

}  // namespace skipstone::sql
