#include "sources/ducklake/catalog/commit.h"

#include <arrow/type.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>
#include <utility>

#include "base/hex.h"
#include "sources/ducklake/catalog/commit_ids.h"
#include "sources/ducklake/catalog/home.h"
#include "sources/ducklake/text/text_value.h"
#include "types/value_text.h"

namespace skipstone::ducklake {
namespace {

// Each may wait 10 seconds for the lock.
constexpr int kAttempts = 5;
constexpr std::chrono::milliseconds kNotableWait(100);
// PostgreSQL indexes no key much longer.
constexpr size_t kMostKeyBytes = 1024;

Status CheckCatalogText(std::string_view what, std::string_view text) {
  arrow::util::InitializeUTF8();
  if (text.find('\0') == text.npos && arrow::util::ValidateUTF8(text)) return Status::OK();
  return Error(ErrorKind::kArgument, what, " must be UTF-8 text without a NUL character");
}

Result<NewSnapshot> NextSnapshot(sql::Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows row,
      transaction.Select({{"schema_version"}, {"next_catalog_id"}, {"next_file_id"}},
                         "ducklake_snapshot WHERE snapshot_id = $1", {newest}));
  const auto counts = [&](int column) { return row.Int(0, column) >= 0; };
  if (row.size() != 1 || !counts(0) || !counts(1) || !counts(2)) {
    return Error(ErrorKind::kCatalog, "snapshot ", newest, " lacks its counters");
  }
  return NewSnapshot{newest + 1, row.Int(0, 0), row.Int(0, 1), row.Int(0, 2),
                     TimeAsText(MicrosNow())};
}

// An id can go to another writer, but not in the same microsecond.
Result<bool> WasCommitted(sql::Transaction& transaction, const NewSnapshot& sent) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"snapshot_id"}, {"CASE WHEN snapshot_time = $2 THEN 1 ELSE 0 END"}},
                         "ducklake_snapshot WHERE snapshot_id >= $1 ORDER BY 1 LIMIT 1",
                         {sent.id, sent.time}));
  if (rows.size() == 0) return false;
  if (rows.Int(0, 0) == sent.id) return rows.Int(0, 1) == 1;
  return Error(ErrorKind::kCatalog, "snapshot ", sent.id, " has expired already");
}

}  // namespace

void NewSnapshot::Log(std::string_view kind, int64_t table_id) {
  changes.push_back(Concat(kind, ":", table_id));
}

Status InsertSnapshot(sql::Transaction& transaction, const NewSnapshot& snapshot) {
  const std::vector<SqlValue> row = {snapshot.id, snapshot.time, snapshot.schema_version,
                                     snapshot.next_catalog_id, snapshot.next_file_id};
  ARROW_RETURN_NOT_OK(transaction.Insert(
      "ducklake_snapshot",
      {"snapshot_id", "snapshot_time", "schema_version", "next_catalog_id", "next_file_id"}, row));
  std::string changes;
  for (const std::string& change : snapshot.changes)
    changes += (changes.empty() ? "" : ",") + change;
  const auto labelled = [](const char* label, const std::string& text) {
    return text.empty() ? SqlValue() : SqlValue(label + text);
  };
  return transaction.Insert(
      "ducklake_snapshot_changes",
      {"snapshot_id", "changes_made", "commit_message", "commit_extra_info"},
      std::vector<SqlValue>{snapshot.id, changes, labelled("", snapshot.message),
                            labelled("commit_id=", snapshot.commit_id)});
}

Status CheckCommitTexts(const WriteOptions& options) {
  ARROW_RETURN_NOT_OK(CheckKeyText("commit_id", options.commit_id));
  return CheckCatalogText("message", options.message);
}

Status CheckKeyText(std::string_view what, std::string_view text) {
  if (text.size() <= kMostKeyBytes) return CheckCatalogText(what, text);
  return Error(ErrorKind::kArgument, what, " has ", text.size(), " bytes; the most is ",
               kMostKeyBytes);
}

Status CheckMessage(sql::Transaction& transaction, const TableEntry& table,
                    const WriteOptions& options) {
  if (!options.message.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::string required,
                        GlobalOption(transaction, "require_commit_message"));
  if (required != "true") return Status::OK();
  return Error(ErrorKind::kArgument, "cannot write to ", table.name(),
               " without a message: the lake has the option require_commit_message");
}

Result<sql::Transaction> BeginExclusive(const Catalog& catalog) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginWrite());
  // A file admits one writer anyway. This mode lets readers go on.
  if (transaction.dialect() == sql::SqlDialect::kPostgres) {
    ARROW_RETURN_NOT_OK(transaction.Execute("SET LOCAL lock_timeout = '10s'"));
    ARROW_RETURN_NOT_OK(
        transaction.Execute("LOCK TABLE ducklake_snapshot IN SHARE ROW EXCLUSIVE MODE"));
  }
  return transaction;
}

Status Committer::Attempt(const Catalog& catalog, Operation& operation, const Body& body) {
  const auto asked = std::chrono::steady_clock::now();
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, BeginExclusive(catalog));
  if (const auto waited = std::chrono::steady_clock::now() - asked; waited >= kNotableWait) {
    operation.Log(Concat("waited ", waited / std::chrono::milliseconds(1),
                         " ms for the catalog's lock, to write to ", table_.name()));
  }
  if (sent_) {
    ARROW_ASSIGN_OR_RAISE(const bool committed, WasCommitted(transaction, *sent_));
    if (committed) return Status::OK();
    sent_.reset();
  }
  ARROW_ASSIGN_OR_RAISE(NewSnapshot snapshot, NextSnapshot(transaction));
  snapshot.message = options_.message;
  snapshot.commit_id = options_.commit_id;
  ARROW_RETURN_NOT_OK(CheckMessage(transaction, table_, options_));
  ARROW_RETURN_NOT_OK(body(transaction, snapshot));
  if (!options_.commit_id.empty()) {
    ARROW_RETURN_NOT_OK(RecordCommit(catalog, transaction,
                                     {table_.id, options_.commit_id, snapshot.id, dropped_name_}));
  }
  ARROW_RETURN_NOT_OK(RecordHome(catalog, transaction));
  ARROW_RETURN_NOT_OK(InsertSnapshot(transaction, snapshot));
  sent_ = std::move(snapshot);
  return transaction.Commit();
}

Result<int64_t> Committer::Commit(const Catalog& catalog, Operation& operation, const Body& body) {
  Status status;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (!sent_) ARROW_RETURN_NOT_OK(operation.Poll());
    if (attempt > 1) std::this_thread::sleep_for(std::chrono::milliseconds(5 << (2 * attempt - 4)));
    status = CatchExceptions([&] { return Attempt(catalog, operation, body); });
    if (status.ok()) {
      operation.Log(Concat("committed snapshot ", sent_->id, " to ", table_.name(),
                           options_.commit_id.empty() ? "" : ", with the commit id ",
                           options_.commit_id));
      return sent_->id;
    }
    if (KindOf(status) != ErrorKind::kCatalog || attempt + 1 == kAttempts) break;
    operation.Log(Concat("committing to ", table_.name(), " again after try ", attempt + 1, ": ",
                         status.message()));
  }
  if (!sent_) return status;
  return status.WithMessage(status.message(), "; the write may have become snapshot ", sent_->id,
                            ", so look at the snapshots before you repeat it");
}

Status Committer::CommitNothing(const Catalog& catalog, int64_t snapshot) const {
  if (options_.commit_id.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, BeginExclusive(catalog));
  ARROW_RETURN_NOT_OK(
      RecordCommit(catalog, transaction, {table_.id, options_.commit_id, snapshot}));
  return transaction.Commit();
}

Status Conflict(const TableEntry& table, std::string_view what) {
  return Error(ErrorKind::kConflict, "table ", table.name(), " ", what,
               "; nothing was written. Refresh the table and try again");
}

Result<TableEntry> FindAgain(const Catalog& catalog, sql::Transaction& transaction,
                             const TableEntry& table, int64_t snapshot) {
  ARROW_ASSIGN_OR_RAISE(const auto tables, catalog.Tables(transaction, snapshot));
  const auto found = std::ranges::find(tables, table.id, &TableEntry::id);
  if (found != tables.end()) return *found;
  return Error(ErrorKind::kConflict, "table ", table.name(),
               " has been dropped; nothing was written");
}

int64_t MicrosNow() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

std::string TimeAsText(int64_t micros) {
  return types::FormatValue(types::Int128{micros}, *arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
                            BlobText::kRaw);
}

std::string UuidText(int version, uint64_t high, uint64_t low) {
  if (version == 7) high = (static_cast<uint64_t>(MicrosNow() / 1000) << 16) | (high & 0xFFFF);
  std::array<char, 16> bytes{};
  for (int i = 0; i < 16; ++i)
    bytes[i] = static_cast<char>((i < 8 ? high : low) >> (56 - (8 * (i % 8))));
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | (version << 4));
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return FormatUuid({bytes.data(), bytes.size()});
}

std::string NewUuid() {
  std::random_device device("/dev/urandom");
  std::uniform_int_distribution<uint64_t> bits;
  const uint64_t high = bits(device);
  return UuidText(7, high, bits(device));
}

}  // namespace skipstone::ducklake
