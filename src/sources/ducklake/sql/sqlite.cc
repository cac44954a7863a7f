#include "sources/ducklake/sql/sqlite.h"

#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>

#include "io/listing.h"
#include "runtime/operation.h"
#include "sources/ducklake/sql/fork_barrier.h"
#include "sources/ducklake/sql/kept_descriptor.h"
#include "sources/ducklake/sql/rows.h"
#include "sources/ducklake/sql/sqlite_vfs.h"

namespace skipstone::sql {
namespace {

constexpr std::chrono::seconds kLongestLockWait(10);
constexpr int kStepsPerCheck = 10'000;  // Of SQLite's virtual machine.

int BindValue(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  return sqlite3_bind_null(statement, index);
}

Status AddRow(sqlite3_stmt* statement, std::span<const SqlType> types, int64_t row,
              SqlRowsBuilder& out) {
  for (int column = 0; column < static_cast<int>(types.size()); ++column) {
    // One call per cell: each sqlite3_column_* call checks its arguments anew.
    sqlite3_value* value = sqlite3_column_value(statement, column);
    const int stored = sqlite3_value_type(value);
    if (stored == SQLITE_NULL) {
      out.AddNull(column, row);
    } else if (types[column] == SqlType::kText) {
      const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
      out.AddText(column, {bytes, static_cast<size_t>(sqlite3_value_bytes(value))});
    } else if (stored == SQLITE_INTEGER) {
      out.AddInt(column, sqlite3_value_int64(value));
    } else {
      return Status::Invalid("the column ", sqlite3_column_name(statement, column),
                             " holds a value that is not an integer");
    }
  }
  return Status::OK();
}

class SqliteConnection final : public SqlConnection {
 public:
  ~SqliteConnection() override { sqlite3_close(database_); }

  Status Open(const std::string& path, bool writable) {
    path_ = path;
    const int mode = writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    if (sqlite3_open_v2(path.c_str(), &database_, mode | SQLITE_OPEN_NOMUTEX, SqliteVfs()) !=
        SQLITE_OK) {
      return LastError();
    }
    sqlite3_busy_handler(database_, AwaitLock, this);
    sqlite3_progress_handler(database_, kStepsPerCheck, IsInterrupted, this);
    // Otherwise the quoted name of a missing column reads as a string.
    sqlite3_db_config(database_, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_db_config(database_, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    // A commit must be on the disk before the files that it let go are deleted.
    return writable ? Run("PRAGMA synchronous = EXTRA", {}, {}).status() : Status::OK();
  }

  Status BeginWrite() {
    if (!IsLockedInThisProcess()) return Run("BEGIN IMMEDIATE", {}, {}).status();
    // That may be the caller's own reader, which will never leave. Then it is better to fail before
    // anything is written than at the commit, and with an error that is not retried.
    Status begun = Run("BEGIN EXCLUSIVE", {}, {}).status();
    if (begun.ok() || begun.IsCancelled() || sqlite3_errcode(database_) != SQLITE_BUSY ||
        !IsLockedInThisProcess()) {
      return begun;
    }
    return Error(
        ErrorKind::kConflict, "catalog ", path_,
        ": a connection in this process keeps it locked, so "
        "nothing was written. End its transaction. DuckDB's lasts until a result is fetched "
        "to its end, as by fetchall(), or until its next statement");
  }

  // Whether a writer died while it committed, which only a writable connection can undo.
  Result<bool> FindsHalfACommit() {
    Status read = Run("PRAGMA schema_version", {}, {}).status();
    if (read.ok()) return false;
    if (sqlite3_extended_errcode(database_) == SQLITE_READONLY_ROLLBACK) return true;
    return read;
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Run(const std::string& text,
                                                  std::span<const SqlValue> params,
                                                  std::span<const SqlType> types) override {
    next_poll_ = std::chrono::steady_clock::now() + Operation::kPollInterval;
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database_, text.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
      return LastError();
    }
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
    for (size_t i = 0; i < params.size(); ++i) {
      // SQLite takes $2 for a name, and numbers the names in the order in which they appear.
      const int index =
          sqlite3_bind_parameter_index(statement, std::to_string(i + 1).insert(0, 1, '$').c_str());
      if (BindValue(statement, index, params[i]) != SQLITE_OK) return LastError();
    }
    SqlRowsBuilder out(types);
    for (int64_t row = 0;; ++row) {
      const int step = sqlite3_step(statement);
      if (step == SQLITE_DONE) return out.Finish(row);
      if (step != SQLITE_ROW) return LastError();
      ARROW_RETURN_NOT_OK(AddRow(statement, types, row, out));
    }
  }

 private:
  bool IsLockedInThisProcess() const {
    int locked = 0;
    sqlite3_file_control(database_, "main", kIsLockedInThisProcess, &locked);
    return locked != 0;
  }

  // Returns whether SQLite is to try again.
  static int AwaitLock(void* connection, int tries) {
    auto& self = *static_cast<SqliteConnection*>(connection);
    const auto now = std::chrono::steady_clock::now();
    if (tries == 0) self.give_up_at_ = now + kLongestLockWait;
    if (now >= self.give_up_at_) return 0;
    self.interrupt_ &= self.barrier_.Poll(std::chrono::milliseconds(std::min(1 + tries, 20)));
    return int{self.interrupt_.ok()};
  }

  // A commit takes too few steps to get here.
  static int IsInterrupted(void* connection) {
    auto& self = *static_cast<SqliteConnection*>(connection);
    const auto now = std::chrono::steady_clock::now();
    if (now >= self.next_poll_) {
      self.next_poll_ = now + Operation::kPollInterval;
      self.interrupt_ &= self.barrier_.Poll();
    }
    return int{!self.interrupt_.ok()};
  }

  Status LastError() const {
    ARROW_RETURN_NOT_OK(interrupt_);
    if (sqlite3_extended_errcode(database_) == SQLITE_READONLY_ROLLBACK) {
      return Status::IOError(
          "a write to it was cut short; open it once with the right to write it, which rolls that "
          "write back");
    }
    if (sqlite3_errcode(database_) == SQLITE_BUSY) {
      return Status::IOError("another connection kept it locked for ", kLongestLockWait.count(),
                             " seconds");
    }
    if (sqlite3_errcode(database_) == SQLITE_CANTOPEN && access(path_.c_str(), R_OK) != 0) {
      return Status::IOError(std::generic_category().message(errno));
    }
    return Status::IOError(sqlite3_errmsg(database_));
  }

  ForkBarrier barrier_;
  std::string path_;
  sqlite3* database_ = nullptr;
  std::chrono::steady_clock::time_point give_up_at_;
  std::chrono::steady_clock::time_point next_poll_;
  Status interrupt_;
};

}  // namespace

Result<std::unique_ptr<SqlConnection>> ConnectSqlite(const std::string& path, bool writable) {
  auto connection = std::make_unique<SqliteConnection>();
  ARROW_RETURN_NOT_OK(connection->Open(path, writable));
  if (writable) {
    ARROW_RETURN_NOT_OK(connection->BeginWrite());
    return connection;
  }
  ARROW_ASSIGN_OR_RAISE(const bool cut_short, connection->FindsHalfACommit());
  if (cut_short) {
    // Otherwise one killed writer would stop every reader.
    connection.reset();
    connection = std::make_unique<SqliteConnection>();
    ARROW_RETURN_NOT_OK(connection->Open(path, /*writable=*/true));
  }
  ARROW_RETURN_NOT_OK(connection->Run("BEGIN", {}, {}));
  return connection;
}

Result<std::string> PeekAtDatabase(const std::string& path, size_t bytes, bool create) {
  const ForkBarrier barrier;
  const auto file = KeptDescriptor::Open(path, create ? 0666 : 0);
  std::string start(bytes, '\0');
  const ssize_t got = file ? pread(file->number(), start.data(), start.size(), 0) : -1;
  if (got < 0) return io::SystemError(path, create ? "create it" : "read it");
  start.resize(got);
  return start;
}

}  // namespace skipstone::sql
