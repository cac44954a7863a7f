#include "sources/ducklake/sql/database.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>
#include <utility>

#include "io/address.h"
#include "io/file.h"
#include "sources/ducklake/sql/duckdb.h"
#include "sources/ducklake/sql/fork_barrier.h"
#include "sources/ducklake/sql/postgres.h"
#include "sources/ducklake/sql/sqlite.h"

namespace skipstone::sql {
namespace {

// Within every dialect's limit. SQLite finds a named parameter in linear time.
constexpr size_t kParamsPerInsert = 500;

Status InDatabase(std::string_view name, const Status& status) {
  if (status.ok() || status.IsCancelled() || status.IsOutOfMemory()) return status;
  if (KindOf(status) == ErrorKind::kConflict) return status;
  return Error(ErrorKind::kCatalog, "catalog ", name, ": ", status.message());
}

bool RemovePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// True for what is more likely a mistyped connection string, perhaps with a password, than a path.
bool LooksLikeConnectionString(std::string_view text) {
  const size_t mark = text.find_first_of(":=/");
  return (mark != std::string_view::npos && text[mark] != '/') ||
         text.find("password=") != std::string_view::npos;
}

std::string BeginInPostgres(const std::string& schema, bool writable) {
  // Whatever the server's default, a writer must see what was committed while it waited for a lock.
  // A temporary table that another client left in a pooled session must hide none of ours.
  return Concat("BEGIN ISOLATION LEVEL ", writable ? "READ COMMITTED" : "REPEATABLE READ READ ONLY",
                "; SET LOCAL search_path TO ", QuoteIdentifier(schema), ", pg_temp");
}

}  // namespace

// A connection that threads take turns at. Between statements it lets fork() through, since its
// users may then wait for the interpreter's lock, which a thread holds while it forks.
class SharedConnection {
 public:
  SharedConnection(std::unique_ptr<SqlConnection> connection, SqlDialect dialect)
      : connection_(std::move(connection)), has_barrier_(dialect != SqlDialect::kPostgres) {
    if (has_barrier_) ForkBarrier::Pause();
  }
  ~SharedConnection() {
    if (has_barrier_) ForkBarrier::Resume();
  }
  SharedConnection(const SharedConnection&) = delete;
  SharedConnection& operator=(const SharedConnection&) = delete;

  Result<std::shared_ptr<arrow::RecordBatch>> Run(const std::string& statement,
                                                  std::span<const SqlValue> params,
                                                  std::span<const SqlType> types) {
    const std::scoped_lock lock(mutex_);
    if (has_barrier_) ForkBarrier::Resume();
    auto rows = CatchExceptions([&] { return connection_->Run(statement, params, types); });
    if (has_barrier_) ForkBarrier::Pause();
    return rows;
  }

 private:
  std::unique_ptr<SqlConnection> connection_;
  bool has_barrier_;
  std::mutex mutex_;
};

namespace {

class ConnectionShare final : public SqlConnection {
 public:
  explicit ConnectionShare(std::shared_ptr<SharedConnection> shared) : shared_(std::move(shared)) {}

  const std::shared_ptr<SharedConnection>& shared() const { return shared_; }
  Result<std::shared_ptr<arrow::RecordBatch>> Run(const std::string& statement,
                                                  std::span<const SqlValue> params,
                                                  std::span<const SqlType> types) override {
    return shared_->Run(statement, params, types);
  }

 private:
  std::shared_ptr<SharedConnection> shared_;
};

}  // namespace

std::string Quote(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

std::string QuoteIdentifier(std::string_view name) { return Quote(name, '"'); }

Transaction::Transaction(std::unique_ptr<SqlConnection> connection, SqlDialect dialect,
                         std::string name, bool writable)
    : connection_(std::move(connection)),
      dialect_(dialect),
      name_(std::move(name)),
      writable_(writable) {}

Result<SqlRows> Transaction::Run(const std::string& statement, std::span<const SqlValue> params,
                                 std::span<const SqlType> types) {
  auto rows = CatchExceptions([&]() -> Result<SqlRows> {
    if (statement.find('\0') != std::string::npos) {
      return Status::Invalid("a name holds a NUL character");
    }
    ARROW_ASSIGN_OR_RAISE(const auto batch, connection_->Run(statement, params, types));
    if (types.empty()) return SqlRows();
    if (!batch) return Status::Invalid("a query gave no result");
    return SqlRows::Conform(*batch, types);
  });
  ARROW_RETURN_NOT_OK(InDatabase(name_, rows.status()));
  return rows;
}

Result<SqlRows> Transaction::Select(const std::vector<SqlColumn>& columns, std::string_view rest,
                                    const std::vector<SqlValue>& params) {
  std::string statement;
  std::vector<SqlType> types;
  for (const SqlColumn& column : columns) {
    statement += (types.empty() ? "SELECT " : ", ") + column.expression;
    types.push_back(column.type);
  }
  return Run(Concat(statement, " FROM ", rest), params, types);
}

Status Transaction::Execute(const std::string& statement, const std::vector<SqlValue>& params) {
  return Run(statement, params, {}).status();
}

Status Transaction::Insert(std::string_view table, const std::vector<std::string>& columns,
                           std::span<const SqlValue> values, std::string_view suffix) {
  const size_t width = columns.size();
  std::string head = "INSERT INTO " + QuoteIdentifier(table);
  for (size_t i = 0; i < width; ++i)
    head += Concat(i == 0 ? " (" : ", ", QuoteIdentifier(columns[i]));
  const size_t step = std::max<size_t>(1, kParamsPerInsert / width) * width;
  for (size_t first = 0; first < values.size(); first += step) {
    const auto params = values.subspan(first, std::min(step, values.size() - first));
    std::string statement = head;
    for (size_t i = 0; i < params.size(); ++i) {
      statement += i == 0 ? ") VALUES ($" : i % width == 0 ? "), ($" : ", $";
      statement += std::to_string(i + 1);
    }
    ARROW_RETURN_NOT_OK(Run(Concat(statement, ") ", suffix), params, {}));
  }
  return Status::OK();
}

Status Transaction::ExecuteIn(const std::string& statement, std::vector<SqlValue> params,
                              std::span<const int64_t> ids) {
  const size_t own = params.size();
  for (size_t first = 0; first < ids.size(); first += kParamsPerInsert) {
    params.resize(own);
    std::string list;
    for (const int64_t id : ids.subspan(first, std::min(kParamsPerInsert, ids.size() - first))) {
      params.emplace_back(id);
      list += Concat(list.empty() ? " ($" : ", $", params.size());
    }
    ARROW_RETURN_NOT_OK(Execute(Concat(statement, list, ")"), params));
  }
  return Status::OK();
}

Result<bool> Transaction::HasTable(const std::string& name) {
  // In the order of SqlDialect.
  constexpr std::array<std::string_view, 3> kTablesNamed = {
      "sqlite_master WHERE type = 'table' AND name = $1",
      "pg_catalog.pg_class WHERE relname = $1 AND pg_catalog.pg_table_is_visible(oid)",
      "duckdb_tables() WHERE table_name = $1 AND database_name = current_database() "
      "AND schema_name = current_schema()",
  };
  ARROW_ASSIGN_OR_RAISE(const SqlRows rows,
                        Select({{"1"}}, kTablesNamed[static_cast<size_t>(dialect_)], {name}));
  return rows.size() > 0;
}

Result<Database> Database::Parse(std::string_view address, std::string schema) {
  Database database;
  database.schema_ = std::move(schema);
  if (address.find('\0') != std::string_view::npos ||
      database.schema_.find('\0') != std::string::npos) {
    return Error(ErrorKind::kArgument, "the catalog's address or schema holds a NUL character");
  }
  if (address.starts_with("postgres://") || address.starts_with("postgresql://") ||
      RemovePrefix(address, "postgres:") || RemovePrefix(address, "postgresql:")) {
    database.dialect_ = SqlDialect::kPostgres;
    database.target_ = address;
    if (database.schema_.empty()) database.schema_ = "public";
    ARROW_ASSIGN_OR_RAISE(const std::string shown, WithoutSecrets(database.target_));
    database.name_ = "postgres:" + shown;
    return database;
  }
  const bool is_sqlite = RemovePrefix(address, "sqlite:");
  if (!is_sqlite && !RemovePrefix(address, "duckdb:") && !address.starts_with("file:/") &&
      !io::IsRemote(address) && LooksLikeConnectionString(address)) {
    return Error(ErrorKind::kArgument, "catalogs of the kind '",
                 address.substr(0, address.find_first_of(":=/ ")),
                 "' are not supported; use ducklake:sqlite:FILE, ducklake:postgres:DSN or "
                 "ducklake:FILE");
  }
  if (is_sqlite && !database.schema_.empty() && database.schema_ != "main") {
    return Error(ErrorKind::kArgument,
                 "a SQLite catalog has no schemas, so leave metadata_schema out");
  }
  if (address.empty()) return Error(ErrorKind::kArgument, "the catalog's address names no file");
  ARROW_ASSIGN_OR_RAISE(const std::string path, io::ExpandPath(address));
  if (io::IsRemote(path)) {
    return Error(ErrorKind::kArgument, "catalogs of the kind '",
                 path.substr(0, path.find_first_of(":= ")),
                 "' are not supported; a catalog is a local file or in PostgreSQL, and only its "
                 "data path may be in an object store");
  }
  std::error_code error;
  database.target_ = std::filesystem::absolute(path, error);
  if (error) return Error(ErrorKind::kArgument, "cannot find ", path, ": ", error.message());
  database.dialect_ = is_sqlite ? SqlDialect::kSqlite : SqlDialect::kDuckDb;
  database.name_ = (is_sqlite ? "sqlite:" : "duckdb:") + database.target_;
  return database;
}

Database Database::InSchema(std::string schema) const {
  Database other = *this;
  other.schema_ = std::move(schema);
  return other;
}

Database Database::Inside(Transaction& transaction) const {
  std::unique_ptr<SqlConnection>& connection = transaction.connection_;
  if (dynamic_cast<ConnectionShare*>(connection.get()) == nullptr) {
    connection = std::make_unique<ConnectionShare>(
        std::make_shared<SharedConnection>(std::move(connection), dialect_));
  }
  Database inside = *this;
  inside.inside_ = static_cast<ConnectionShare&>(*connection).shared();
  return inside;
}

Result<std::unique_ptr<SqlConnection>> Database::Connect(bool writable) const {
  if (dialect_ == SqlDialect::kPostgres)
    return ConnectPostgres(target_, BeginInPostgres(schema_, writable));
  std::error_code error;
  if (!std::filesystem::is_regular_file(target_, error)) {
    return Status::IOError(error ? error.message() : "it is not a file");
  }
  return dialect_ == SqlDialect::kSqlite ? ConnectSqlite(target_, writable)
                                         : ConnectDuckDb(target_, writable);
}

Result<Transaction> Database::Begin(bool writable) const {
  if (auto shared = inside_.lock(); shared && !writable) {
    return Transaction(std::make_unique<ConnectionShare>(std::move(shared)), dialect_, name_,
                       false);
  }
  auto connection = CatchExceptions([&] { return Connect(writable); });
  ARROW_RETURN_NOT_OK(InDatabase(name_, connection.status()));
  Transaction transaction(std::move(connection).ValueUnsafe(), dialect_, name_, writable);
  if (dialect_ != SqlDialect::kDuckDb) return transaction;  // It began as it connected.
  if (!schema_.empty()) ARROW_RETURN_NOT_OK(transaction.Execute("USE " + QuoteIdentifier(schema_)));
  ARROW_RETURN_NOT_OK(transaction.Execute("BEGIN"));
  return transaction;
}

}  // namespace skipstone::sql
