// A catalog database of any of the three kinds, and transactions on it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "sources/ducklake/sql/connection.h"
#include "sources/ducklake/sql/rows.h"

namespace skipstone::sql {

enum class SqlDialect : uint8_t { kSqlite, kPostgres, kDuckDb };

// The only way for a name to reach a statement. Values go as parameters.
std::string QuoteIdentifier(std::string_view name);

class SharedConnection;

// One item of a SELECT list.
struct SqlColumn {
  std::string expression;
  SqlType type = SqlType::kInteger;
};

// Sees one state of the database throughout, and rolls back unless committed. It owns its
// connection, so none is ever idle, shared between threads or used after a fork.
// Errors are ErrorKind::kCatalog, and name the database. A write that the caller's own process
// keeps from beginning is a conflict.
// REQUIRES: its thread does nothing slow meanwhile, and begins no other transaction, except of a
// Database::Inside() it.
class Transaction {
 public:
  SqlDialect dialect() const { return dialect_; }

  // `rest` is what follows FROM.
  Result<SqlRows> Select(const std::vector<SqlColumn>& columns, std::string_view rest,
                         const std::vector<SqlValue>& params = {});
  Status Execute(const std::string& statement, const std::vector<SqlValue>& params = {});
  // `values` holds one row after another. `suffix` may be an ON CONFLICT clause.
  Status Insert(std::string_view table, const std::vector<std::string>& columns,
                std::span<const SqlValue> values, std::string_view suffix = {});
  // Runs `statement`, which ends with IN, for a list of `ids`. With no ids it does nothing.
  Status ExecuteIn(const std::string& statement, std::vector<SqlValue> params,
                   std::span<const int64_t> ids);
  Result<bool> HasTable(const std::string& name);
  Status Commit() { return Execute("COMMIT"); }

  // A PostgreSQL role may have the right to change rows, but not to make or drop tables, and has no
  // rights in a table that was made after they were granted. In a file all is allowed.
  // Whether the table exists and may be read, and in a writing transaction also changed.
  Result<bool> MayUseTable(const std::string& name);
  Result<bool> MayCreateTables();
  // Drops the table, or only empties it if it is another role's. One that is not there is no error.
  Status DiscardTable(const std::string& name);
  // Gives every role the rights in the new table `name` that it has in `model`.
  Status CopyRights(const std::string& model, const std::string& name);

  // The version of the format that the tables follow, once a caller has looked it up.
  const std::string& format_version() const { return format_version_; }
  void set_format_version(std::string version) { format_version_ = std::move(version); }

 private:
  friend class Database;
  Transaction(std::unique_ptr<SqlConnection> connection, SqlDialect dialect, std::string name,
              bool writable);
  Result<SqlRows> Run(const std::string& statement, std::span<const SqlValue> params,
                      std::span<const SqlType> types);

  std::unique_ptr<SqlConnection> connection_;
  SqlDialect dialect_;
  std::string name_;
  bool writable_;
  std::string format_version_;
};

// Where a database is. Immutable.
class Database {
 public:
  // `address` is sqlite:FILE, postgres:DSN, a postgresql:// URI, duckdb:FILE or FILE. `schema`
  // holds the tables; empty is DuckDB's default, which in PostgreSQL is `public` whatever the
  // search path. A bare FILE is taken for DuckDB's. Connects to nothing.
  static Result<Database> Parse(std::string_view address, std::string schema = {});
  Database InSchema(std::string schema) const;
  // For reading while `transaction` holds the lock. For as long as that lasts, a reading
  // transaction of the result, on any thread, is a part of it.
  Database Inside(Transaction& transaction) const;

  // An address without credentials, for messages and for other processes.
  const std::string& name() const { return name_; }
  SqlDialect dialect() const { return dialect_; }
  // Of a SQLite or DuckDB database.
  const std::string& file() const { return target_; }
  const std::string& schema() const { return schema_; }

  Result<Transaction> BeginRead() const { return Begin(false); }
  Result<Transaction> BeginWrite() const { return Begin(true); }

 private:
  Result<Transaction> Begin(bool writable) const;
  Result<std::unique_ptr<SqlConnection>> Connect(bool writable) const;

  SqlDialect dialect_ = SqlDialect::kSqlite;
  std::string target_;  // An absolute path, or a DSN that may hold a password.
  std::string name_;
  std::string schema_;
  std::weak_ptr<SharedConnection> inside_;
};

}  // namespace skipstone::sql
