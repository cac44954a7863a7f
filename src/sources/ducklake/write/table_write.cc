#include "sources/ducklake/write/table_write.h"

#include <filesystem>
#include <tuple>
#include <utility>

#include "base/path_parts.h"
#include "format/parquet/parquet.h"
#include "index/build/index_build.h"
#include "io/folder.h"
#include "io/listing.h"
#include "sources/ducklake/catalog/conflicts.h"
#include "sources/ducklake/catalog/file_names.h"
#include "sources/ducklake/write/index_expiry.h"
#include "sources/ducklake/write/sweep.h"

namespace skipstone::ducklake {

Result<TableDefinition> LoadDefinition(const LakeState& table, std::optional<int64_t> snapshot,
                                       int64_t* newest_out) {
  const Catalog& catalog = table.rows().catalog;
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
  ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
  if (newest_out != nullptr) *newest_out = newest;
  ARROW_ASSIGN_OR_RAISE(TableEntry entry,
                        FindAgain(catalog, transaction, table.rows().table, newest));
  return TableDefinition::Load(transaction, std::move(entry), snapshot.value_or(newest));
}

std::optional<std::string> OwnFolder(const FileList& files, int64_t file) {
  const std::string_view path = files.rows().files.Text(file, FileRow::kPath);
  if (io::IsAbsolute(path) || path.find("..") != path.npos ||
      files.Int(file, FileRow::kPathIsRelative) != 1) {
    return std::nullopt;
  }
  return std::string(FolderIn(path));
}

table::DataFile UncommittedFile(std::string path, const StoredFile& file) {
  return {.identity = {.path = std::move(path), .size = file.bytes, .catalog_id = 0},
          .format = parquet::Format(),
          .num_rows = file.rows,
          .first_row_id = 0,
          .footer_size = file.footer_bytes};
}

TableWrite::~TableWrite() {
  // What cannot be removed is an orphan, which no reader sees.
  for (const std::string& path : discarded_) std::ignore = io::RemoveFile(path, operation_);
  if (committer_.may_have_committed()) return;
  for (const std::string& path : paths_) std::ignore = io::RemoveFile(path, operation_);
  for (const std::string& path : durable_) std::ignore = io::RemoveFile(path, operation_);
}

std::string TableWrite::Absolute(const std::string& stored_path) const {
  if (io::IsAbsolute(stored_path)) return stored_path;
  return catalog_.Absolute(table_.entry.directory + stored_path);
}

Result<std::string> TableWrite::Root() const {
  ARROW_RETURN_NOT_OK(catalog_.CheckOwnDataPath());
  std::string root = catalog_.Absolute(catalog_.data_path());
  const auto normal = [](const std::string& path) {
    return std::filesystem::path(path).lexically_normal().string();
  };
  if (!normal(Absolute("")).starts_with(normal(root))) {
    return Error(ErrorKind::kCatalog, "the folder of ", table_.entry.name(), ", ",
                 table_.entry.directory, ", lies outside the data path ", root,
                 ", so nothing is written there");
  }
  return root;
}

Status TableWrite::Guard() {
  ARROW_ASSIGN_OR_RAISE(const std::string root, Root());
  if (!io::IsRemote(root)) ARROW_RETURN_NOT_OK(io::MakeFolders(root, changed_folders_));
  // In an object store, a writer may have rights only below its table.
  ARROW_RETURN_NOT_OK(under_way_.Share(io::IsRemote(root) ? Absolute("") : root, operation_));
  guarded_ = true;
  return Status::OK();
}

Status TableWrite::RelyOnCommitter() {
  ARROW_ASSIGN_OR_RAISE(const std::string root, Root());
  if (!io::IsRemote(root) && !io::MayExist(root, operation_)) {
    return Error(ErrorKind::kFile, root,
                 ": the data path is not on this machine; every writer must reach it there");
  }
  guarded_ = true;
  return Status::OK();
}

Status TableWrite::HandOver() {
  ARROW_RETURN_NOT_OK(MakeDurable());
  durable_.clear();
  return Status::OK();
}

Result<std::string> TableWrite::NameFile(const std::string& folder, std::string_view suffix) {
  const std::scoped_lock lock(mutex_);
  if (!guarded_) ARROW_RETURN_NOT_OK(Guard());
  std::string name = Concat(folder, NewFileStem(catalog_), suffix, ".parquet");
  const std::string& path = paths_.emplace_back(Absolute(name));
  if (io::IsRemote(path)) {
    ARROW_RETURN_NOT_OK(staging_.Add(path));
    return name;
  }
  const std::string parent = io::ParentFolder(path);
  ARROW_RETURN_NOT_OK(io::MakeFolders(parent, changed_folders_));
  changed_folders_.insert(parent);
  return name;
}

void TableWrite::Discard(const std::string& stored_path) {
  const std::scoped_lock lock(mutex_);
  std::erase(paths_, discarded_.emplace_back(Absolute(stored_path)));
}

std::string TableWrite::LocalPath(const std::string& stored_path) const {
  const std::string path = Absolute(stored_path);
  return io::IsRemote(path) ? staging_.LocalPath(path) : path;
}

Status TableWrite::FinishFile(const StoredFile& file) {
  operation_.Count(runtime::Counter::kBytesWritten, file.bytes);
  const std::string path = Absolute(file.path);
  return io::IsRemote(path) ? staging_.Finish(path, file.bytes, operation_) : Status::OK();
}

Status TableWrite::ExamineIds(NewDataFile& file) const {
  const table::DataFile data = UncommittedFile(LocalPath(file.file.path), file.file);
  return ExamineFile(data, /*thorough=*/true, operation_).Value(&file.ids);
}

Status TableWrite::MakeDurable() {
  std::vector<std::string> all = std::exchange(paths_, {});
  durable_.insert(durable_.end(), all.begin(), all.end());
  if (io::IsRemote(Absolute(""))) {
    operation_.NoteRemote();
    return staging_.Flush(operation_);
  }
  all.insert(all.end(), changed_folders_.begin(), changed_folders_.end());
  changed_folders_.clear();
  return operation_.ParallelFor(runtime::Pool::kIo, std::ssize(all), 0,
                                [&](int64_t i) { return io::SyncToDisk(all[i]); });
}

// Under the catalog's lock, without which no sweep can claim a file.
Status TableWrite::CheckFilesAreThere(sql::Transaction& transaction,
                                      const RowChanges& changes) const {
  std::vector<const StoredFile*> files;
  for (const NewDataFile& added : changes.added) {
    files.push_back(&added.file);
    if (added.deletes) files.push_back(&added.deletes->file);
  }
  for (const auto& [file, deletes] : changes.deletes) files.push_back(&deletes.file);
  for (const auto& [file, deletes] : changes.past_deletes) files.push_back(&deletes.file);
  for (const auto& [file, deletes] : changes.flushed_deletes) files.push_back(&deletes.file);
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const StoredFile* file : files) paths.push_back(Absolute(file->path));
  ARROW_RETURN_NOT_OK(RefuseFilesBeingSwept(transaction, catalog_, paths));
  const auto check = [&](int64_t i) -> Status {
    io::FileIdentity now = {.path = paths[i]};
    ARROW_RETURN_NOT_OK(io::Identify(now, operation_));
    if (now.size == files[i]->bytes) return Status::OK();
    return Corrupt(now.path, ": it changed before the commit");
  };
  return operation_.ParallelFor(runtime::Pool::kIo, std::ssize(files), 0, check);
}

Result<WriteResult> TableWrite::CommitNothing(int64_t snapshot) const {
  ARROW_RETURN_NOT_OK(committer_.CommitNothing(catalog_, snapshot));
  return WriteResult{.snapshot_id = snapshot};
}

Result<WriteResult> TableWrite::Commit(const RowChanges& changes, const FileList* seen,
                                       const Committer::Body& first) {
  const bool is_new = table_.entry.id < 0;
  if (changes.empty() && !is_new && !alter_) return CommitNothing(table_.snapshot);
  const auto check = [&](sql::Transaction& transaction,
                         NewSnapshot& snapshot) -> Result<const FileList*> {
    if (first) ARROW_RETURN_NOT_OK(first(transaction, snapshot));
    if (!is_new) {
      ARROW_RETURN_NOT_OK(CheckConflicts(transaction, catalog_, before_ ? *before_ : table_, seen,
                                         changes, snapshot.previous()));
    }
    return seen;
  };
  return CommitAfter(check, changes);
}

Result<WriteResult> TableWrite::CommitUnderLock(const RowChanges& changes, const Settler& settle) {
  std::optional<int64_t> unchanged;
  const auto check = [&](sql::Transaction& transaction,
                         NewSnapshot& snapshot) -> Result<const FileList*> {
    ARROW_ASSIGN_OR_RAISE(const FileList* const files, settle(transaction, snapshot.previous()));
    if (changes.empty() && !alter_) {
      unchanged = snapshot.previous();
      return Status::Invalid("there is nothing to commit");  // Ends the transaction.
    }
    ARROW_RETURN_NOT_OK(MakeDurable());
    return files;
  };
  auto result = CommitAfter(check, changes);
  return unchanged ? CommitNothing(*unchanged) : result;
}

Result<WriteResult> TableWrite::CommitAfter(const Check& check, const RowChanges& changes) {
  WriteResult result;
  ARROW_RETURN_NOT_OK(MakeDurable());
  const auto body = [&](sql::Transaction& transaction, NewSnapshot& snapshot) -> Status {
    ARROW_ASSIGN_OR_RAISE(const FileList* const seen, check(transaction, snapshot));
    if (alter_) ARROW_RETURN_NOT_OK(alter_(transaction, snapshot));
    ARROW_RETURN_NOT_OK(CheckFilesAreThere(transaction, changes));
    ARROW_ASSIGN_OR_RAISE(result.first_row_id,
                          ApplyChanges(transaction, snapshot, catalog_, table_, seen, changes));
    return after_changes_ ? after_changes_(transaction, snapshot) : Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(result.snapshot_id, committer_.Commit(catalog_, operation_, body));
  for (const NewDataFile& file : changes.added) {
    result.files_added += !file.end_snapshot;
    if (changes.compacts()) continue;
    (file.ids.embeds_row_ids ? result.rows_updated : result.rows_inserted) += file.file.rows;
  }
  result.files_removed = std::ssize(changes.ended_files) + std::ssize(changes.replaced_files);
  return result;
}

Written Conclude(const LakeState& before, WriteResult result, Operation& operation) {
  if (result.snapshot_id == before.files().list.snapshot()) return {result};
  auto after = CatchExceptions([&] { return before.Follow(result.snapshot_id, operation); });
  if (!after.ok() && KindOf(after.status()) == ErrorKind::kSnapshotExpired) {
    after = CatchExceptions([&] { return before.Follow(std::nullopt, operation); });
  }
  if (!after.ok()) {
    operation.Warn("conclude", Concat("snapshot ", result.snapshot_id,
                                      " was written, but the handle could not move on to it: ",
                                      after.status().message()));
    return {result};
  }
  const index::Extension done = index::ExtendIndexes(before, **after, operation);
  if (done != index::Extension::kNone) {
    RecheckSegments(**after, done == index::Extension::kMerged, operation);
  }
  return {result, *std::move(after)};
}

Status ExplainFailure(const LakeState& seen, const Status& failure, Operation& operation) {
  if (failure.ok() || KindOf(failure) != ErrorKind::kFile) return failure;
  const auto moved = seen.Relocate(operation);
  const bool was_replaced = moved.ok() ? *moved != nullptr
                                       : KindOf(moved.status()) == ErrorKind::kSnapshotExpired ||
                                             KindOf(moved.status()) == ErrorKind::kRowId;
  if (!was_replaced) return failure;
  return Conflict(seen.rows().table, Concat("has had files replaced (", failure.message(), ")"));
}

}  // namespace skipstone::ducklake
