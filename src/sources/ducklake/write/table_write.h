// One write to one table, from its first new file to its snapshot.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "io/folder_lock.h"
#include "io/output_file.h"
#include "io/staging.h"
#include "sources/ducklake/catalog/file_changes.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone::ducklake {

struct Written {
  WriteResult result;
  // The table at the new snapshot. Null if there is none, or it could not be read.
  LakeState::Ptr state;
};

// The definition of `table` at `snapshot`, or else at the newest, which goes to `newest_out`.
Result<TableDefinition> LoadDefinition(const LakeState& table, std::optional<int64_t> snapshot,
                                       int64_t* newest_out = nullptr);

// The folder of a data file as StoredFile has it, if that is in the table's.
std::optional<std::string> OwnFolder(const FileList& files, int64_t file);
// A file that has no id yet. Its unique path keeps it apart in the caches.
table::DataFile UncommittedFile(std::string path, const StoredFile& file);

// Removes the files that it named, unless they may have been committed.
class TableWrite {
 public:
  // REQUIRES: the arguments outlive this.
  TableWrite(const Catalog& catalog, const TableDefinition& table, Operation& operation,
             const WriteOptions& options = {})
      : catalog_(catalog), table_(table), operation_(operation), committer_(table.entry, options) {}
  ~TableWrite();
  TableWrite(const TableWrite&) = delete;
  TableWrite& operator=(const TableWrite&) = delete;

  const Catalog& catalog() const { return catalog_; }
  const TableDefinition& table() const { return table_; }
  Operation& operation() const { return operation_; }
  const WriteOptions& options() const { return committer_.options(); }

  // Keeps the removal of orphans away from now on. Otherwise the first NameFile() does.
  Status Guard();

  // For a write whose files are written by one process and committed by another.
  // The writer starts with this in place of Guard(), since a lock in an object store would outlast
  // its death.
  Status RelyOnCommitter();
  // It ends with this, which makes the files durable and leaves them in place.
  Status HandOver();
  // The committer names each file, which is then removed unless it may have been committed.
  void Adopt(const std::string& stored_path) { durable_.push_back(Absolute(stored_path)); }

  // A path for a new file in `folder`, as StoredFile has it. Makes the folder. Thread-safe.
  Result<std::string> NameFile(const std::string& folder, std::string_view suffix);
  // For a named file that will not be committed after all.
  void Discard(const std::string& stored_path);
  std::string Absolute(const std::string& stored_path) const;
  // Where a named file is to be written. For an object store that is a temporary file.
  std::string LocalPath(const std::string& stored_path) const;
  // Takes a named file that has been written to its end. Thread-safe.
  Status FinishFile(const StoredFile& file);
  // Notes which row ids a written file holds. REQUIRES: FinishFile() has not had it yet.
  Status ExamineIds(NewDataFile& file) const;

  // For a write that also changes the table's columns, so that table() is not yet the catalog's.
  // Commit() checks for conflicts with `before`, runs `alter`, and then applies any changes.
  void AlterFirst(const TableDefinition& before, Committer::Body alter) {
    before_ = before;
    alter_ = std::move(alter);
  }
  bool alters() const { return alter_ != nullptr; }
  // The table as the catalog has it.
  const TableDefinition& before() const { return before_ ? *before_ : table_; }
  // Has Commit() run `body` in its transaction, after the changes.
  void AfterChanges(Committer::Body body) { after_changes_ = std::move(body); }

  // Makes the files durable, checks for conflicts and commits. `seen` is the state whose rows the
  // changes depend on, and null for an append. `first` runs first in the transaction, and stands in
  // for the check of conflicts if the table is new.
  Result<WriteResult> Commit(const RowChanges& changes, const FileList* seen,
                             const Committer::Body& first = {});
  // For a write that checks for conflicts itself. `settle` runs first in the transaction. It may
  // change `changes` and write more files, and returns the list that the changes then refer to.
  using Settler = std::function<Result<const FileList*>(sql::Transaction&, int64_t newest)>;
  Result<WriteResult> CommitUnderLock(const RowChanges& changes, const Settler& settle);

 private:
  // The data path, if it is the lake's own and the table's folder lies in it.
  Result<std::string> Root() const;
  Status MakeDurable();
  // `check` returns the list that the changes refer to.
  using Check = std::function<Result<const FileList*>(sql::Transaction&, NewSnapshot&)>;
  Result<WriteResult> CommitAfter(const Check& check, const RowChanges& changes);
  Result<WriteResult> CommitNothing(int64_t snapshot) const;
  Status CheckFilesAreThere(sql::Transaction& transaction, const RowChanges& changes) const;

  const Catalog& catalog_;
  const TableDefinition& table_;
  Operation& operation_;
  std::mutex mutex_;
  io::FolderLock under_way_;  // Keeps the removal of orphans away.
  bool guarded_ = false;
  std::vector<std::string> paths_;  // Not yet durable.
  std::vector<std::string> durable_;
  std::vector<std::string> discarded_;
  std::set<std::string> changed_folders_;
  io::Staging staging_;
  Committer committer_;
  std::optional<TableDefinition> before_;
  Committer::Body alter_;
  Committer::Body after_changes_;
};

// Moves on from `before` to the write's snapshot. The write stands whatever happens here.
Written Conclude(const LakeState& before, WriteResult result, Operation& operation);

// A file that has vanished is a conflict if maintenance has replaced it.
Status ExplainFailure(const LakeState& seen, const Status& failure, Operation& operation);

}  // namespace skipstone::ducklake
