// Making a snapshot: the one step that changes a lake.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/operation.h"
#include "skipstone/write.h"
#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

// Starts as a copy of the newest snapshot with the next id. Whoever takes an id raises its counter.
struct NewSnapshot {
  int64_t id = 0;
  int64_t schema_version = 0;
  int64_t next_catalog_id = 0;
  int64_t next_file_id = 0;
  std::string time;
  std::vector<std::string> changes;  // Such as inserted_into_table:3.
  std::string message;
  std::string commit_id;

  int64_t previous() const { return id - 1; }
  void Log(std::string_view kind, int64_t table_id);
};

Status InsertSnapshot(sql::Transaction& transaction, const NewSnapshot& snapshot);

// While it lasts no one else, DuckDB included, can make or expire a snapshot.
Result<sql::Transaction> BeginExclusive(const Catalog& catalog);

// These refuse text that a catalog cannot hold, or cannot have as a key.
Status CheckKeyText(std::string_view what, std::string_view text);
Status CheckCommitTexts(const WriteOptions& options);
// Refuses a write without a message, if the lake requires one.
Status CheckMessage(sql::Transaction& transaction, const TableEntry& table,
                    const WriteOptions& options);

class Committer {
 public:
  using Body = std::function<Status(sql::Transaction&, NewSnapshot&)>;

  // `dropped_name` is as in a CommitRecord.
  // REQUIRES: `table` outlives this, and has its id when the body has run.
  Committer(const TableEntry& table, WriteOptions options, std::string dropped_name = {})
      : table_(table), options_(std::move(options)), dropped_name_(std::move(dropped_name)) {}

  const WriteOptions& options() const { return options_; }

  // Runs `body` in an exclusive transaction, commits, and returns the snapshot's id. After an
  // ErrorKind::kCatalog, such as a lock that was held too long, it starts again a few times.
  Result<int64_t> Commit(const Catalog& catalog, Operation& operation, const Body& body);

  // For a write that found nothing to change at `snapshot`. Its commit id lands all the same, since
  // a repeat might find something.
  Status CommitNothing(const Catalog& catalog, int64_t snapshot) const;

  // False only if the lake is known to be as it was. Otherwise the new files must stay.
  bool may_have_committed() const { return sent_.has_value(); }

 private:
  Status Attempt(const Catalog& catalog, Operation& operation, const Body& body);

  const TableEntry& table_;
  WriteOptions options_;
  std::string dropped_name_;
  std::optional<NewSnapshot> sent_;  // Its COMMIT was sent, and not seen to have had no effect.
};

// An ErrorKind::kConflict. `what` follows the table's name.
Status Conflict(const TableEntry& table, std::string_view what);

// `table` as it is at `snapshot`, or a conflict if it has been dropped.
Result<TableEntry> FindAgain(const Catalog& catalog, sql::Transaction& transaction,
                             const TableEntry& table, int64_t snapshot);

// A UUID of version 4 or 7, made from random bits.
std::string UuidText(int version, uint64_t high, uint64_t low);
// Version 7, so names that hold one sort by time.
std::string NewUuid();
int64_t MicrosNow();
std::string TimeAsText(int64_t micros);

}  // namespace skipstone::ducklake
