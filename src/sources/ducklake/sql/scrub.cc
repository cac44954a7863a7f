#include "sources/ducklake/sql/scrub.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <tuple>

#include "io/listing.h"
#include "io/output_file.h"
#include "runtime/backoff.h"
#include "sources/ducklake/sql/duckdb.h"

namespace skipstone::sql {
namespace {

using Traces = std::vector<std::string>;

Result<Traces> ScrubSqlite(const Database& database) {
  ARROW_ASSIGN_OR_RAISE(Transaction connection, database.BeginWrite());
  ARROW_RETURN_NOT_OK(connection.Commit());
  ARROW_RETURN_NOT_OK(connection.Execute("VACUUM"));
  // With a write-ahead log, the old pages are in it and in the file until this has run.
  ARROW_RETURN_NOT_OK(connection.Execute("PRAGMA wal_checkpoint(TRUNCATE)"));
  struct stat log{};
  const std::string path = std::filesystem::canonical(database.file()).string() + "-wal";
  if (stat(path.c_str(), &log) != 0 || log.st_size == 0) return Traces();
  return Traces{Concat(path, ": another connection kept this log from being emptied; purge again")};
}

// DuckDB opens a file and then locks it. A process that has opened the old file but not yet asked
// for its lock would get that later, and commit where no one reads. So the old file loses its
// header. REQUIRES: both files are locked.
Result<Traces> ReplaceDuckDbFile(const std::string& path, const std::string& copy) {
  const int old = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (old < 0) return io::SystemError(path, "open it");
  const auto replace = [&]() -> Result<Traces> {
    if (rename(copy.c_str(), path.c_str()) != 0) return io::SystemError(path, "replace it");
    ARROW_RETURN_NOT_OK(io::SyncToDisk(io::ParentFolder(path)));
    struct stat status{};
    if (fstat(old, &status) != 0) return io::SystemError(path, "examine it");
    if (status.st_nlink > 0) {
      return Traces{Concat(path, ": a hard link to this catalog keeps its old pages")};
    }
    constexpr std::array<char, 4096> kNoHeader{};
    if (pwrite(old, kNoHeader.data(), kNoHeader.size(), 0) < 0) {
      return io::SystemError(path, "retire its old copy");
    }
    return Traces();
  };
  auto traces = replace();
  close(old);  // The lock stays, since the connection has descriptors of its own.
  return traces;
}

// DuckDB clears no block that it frees, and keeps bounds and samples of what a table has held.
Result<Traces> ScrubDuckDb(const Database& database) {
  const std::string path = std::filesystem::canonical(database.file());
  const std::string copy = path + std::string(kCopySuffix);
  ARROW_ASSIGN_OR_RAISE(Transaction connection, database.BeginWrite());
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows stored,
      connection.Select({{"rtrim(tags['storage_version'], '+')", SqlType::kText}},
                        "duckdb_databases() WHERE database_name = 'lake_catalog'"));
  ARROW_RETURN_NOT_OK(connection.Commit());
  const auto remove_copy = [&] {
    for (const char* suffix : {"", ".wal"}) unlink((copy + suffix).c_str());
  };
  remove_copy();
  const auto replace = [&]() -> Result<Traces> {
    const std::string_view version = stored.size() == 1 ? stored.Text(0, 0) : "";
    ARROW_RETURN_NOT_OK(connection.Execute(
        Concat("CHECKPOINT lake_catalog; ATTACH ", Quote(copy, '\''), " AS lake_copy (TYPE duckdb",
               version.empty() ? "" : ", STORAGE_VERSION " + Quote(version, '\''), ")")));
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return io::SystemError(path, "examine it");
    std::ignore = chown(copy.c_str(), status.st_uid, status.st_gid);  // Only root may.
    if (chmod(copy.c_str(), status.st_mode) != 0) return io::SystemError(copy, "protect it");
    ARROW_RETURN_NOT_OK(connection.Execute("COPY FROM DATABASE lake_catalog TO lake_copy"));
    ARROW_RETURN_NOT_OK(connection.Execute("CHECKPOINT lake_copy"));
    // Both files stay locked until the connection ends.
    return ReplaceDuckDbFile(path, copy);
  };
  auto traces = replace();
  remove_copy();
  return traces;
}

// False if the table is another role's, or stays in use. Waiting for its lock would stall every
// reader that came after.
Result<bool> RewritePostgresTable(Transaction& connection, const std::string& name) {
  constexpr int kTries = 6;
  const auto file = [&] {
    return connection.Select(
        {{"CAST(relfilenode AS BIGINT)"}, {"pg_catalog.pg_has_role(relowner, 'USAGE')"}},
        "pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass($1)", {name});
  };
  ARROW_ASSIGN_OR_RAISE(const SqlRows before, file());
  if (before.size() == 0) return true;
  for (int tried = 0; tried < kTries; ++tried) {
    ARROW_RETURN_NOT_OK(connection.Execute("VACUUM (FULL, ANALYZE, SKIP_LOCKED) " + name));
    ARROW_ASSIGN_OR_RAISE(const SqlRows after, file());
    if (after.size() == 0 || after.Int(0, 0) != before.Int(0, 0)) return true;
    if (before.Int(0, 1) == 0) break;
    ARROW_RETURN_NOT_OK(runtime::WaitBeforeRetry(tried));
  }
  return false;
}

Result<Traces> ScrubPostgres(const Database& database, const std::vector<std::string>& tables) {
  ARROW_ASSIGN_OR_RAISE(Transaction connection, database.BeginWrite());
  ARROW_RETURN_NOT_OK(connection.Commit());
  ARROW_RETURN_NOT_OK(connection.Execute("SET client_min_messages = error"));
  Traces traces;
  for (const std::string& table : tables) {
    const std::string name =
        Concat(QuoteIdentifier(database.schema()), ".", QuoteIdentifier(table));
    ARROW_ASSIGN_OR_RAISE(const bool rewritten, RewritePostgresTable(connection, name));
    if (!rewritten) {
      traces.push_back(Concat(name,
                              ": this table of the catalog is in use or another role's; have ",
                              "its owner run VACUUM FULL on it"));
    }
  }
  ARROW_RETURN_NOT_OK(connection.Execute("RESET client_min_messages"));
  traces.emplace_back(
      "PostgreSQL's write-ahead log, planner statistics and replicas, and rows that an older "
      "transaction can still see, are beyond a client's reach");
  return traces;
}

}  // namespace

Result<Traces> Scrub(const Database& database, const std::vector<std::string>& tables) {
  if (database.dialect() == SqlDialect::kPostgres) return ScrubPostgres(database, tables);
  return database.dialect() == SqlDialect::kSqlite ? ScrubSqlite(database) : ScrubDuckDb(database);
}

}  // namespace skipstone::sql
