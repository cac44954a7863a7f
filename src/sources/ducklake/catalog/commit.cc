#include "sources/ducklake/catalog/commit.h"

#include <arrow/extension/uuid.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>
#include <utility>

#include "sources/ducklake/text/text_value.h"
#include "types/value_text.h"

namespace skipstone::ducklake {
namespace {

// Each may wait 10 seconds for the lock.
constexpr int kAttempts = 5;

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
  return transaction.Insert("ducklake_snapshot_changes", {"snapshot_id", "changes_made"},
                            std::vector<SqlValue>{snapshot.id, changes});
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

Status Committer::Attempt(const Catalog& catalog, const Body& body) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, BeginExclusive(catalog));
  if (sent_) {
    ARROW_ASSIGN_OR_RAISE(const bool committed, WasCommitted(transaction, *sent_));
    if (committed) return Status::OK();
    sent_.reset();
  }
  ARROW_ASSIGN_OR_RAISE(NewSnapshot snapshot, NextSnapshot(transaction));
  ARROW_RETURN_NOT_OK(body(transaction, snapshot));
  ARROW_RETURN_NOT_OK(InsertSnapshot(transaction, snapshot));
  sent_ = std::move(snapshot);
  return transaction.Commit();
}

Result<int64_t> Committer::Commit(const Catalog& catalog, Operation& operation, const Body& body) {
  Status status;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (!sent_) ARROW_RETURN_NOT_OK(operation.Poll());
    if (attempt > 1) std::this_thread::sleep_for(std::chrono::milliseconds(5 << (2 * attempt - 4)));
    status = CatchExceptions([&] { return Attempt(catalog, body); });
    if (status.ok()) return sent_->id;
    if (KindOf(status) != ErrorKind::kCatalog) break;
  }
  if (!sent_) return status;
  return status.WithMessage(status.message(), "; the write may have become snapshot ", sent_->id,
                            ", so look at the snapshots before you repeat it");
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
  return types::FormatValue(std::string_view(bytes.data(), bytes.size()), *arrow::extension::uuid(),
                            BlobText::kRaw);
}

std::string NewUuid() {
  std::random_device device("/dev/urandom");
  std::uniform_int_distribution<uint64_t> bits;
  const uint64_t high = bits(device);
  return UuidText(7, high, bits(device));
}

}  // namespace skipstone::ducklake
