#include "sources/ducklake/write/sweep.h"

#include <filesystem>

#include "io/folder.h"
#include "io/table_formats.h"
#include "sources/ducklake/catalog/commit.h"

namespace skipstone::ducklake {

Sweep::Sweep(const Catalog& catalog, const ExpireOptions& options, Operation& operation,
             ExpireResult& result)
    : catalog_(catalog),
      options_(options),
      operation_(operation),
      result_(result),
      writers_(catalog) {}

// Registering a file does not take it from the lake that wrote it.
bool Sweep::IsAnotherLakes(const ScheduledFile& file) const {
  const FileWriter writer = writers_.Of(file.path);
  return writer == FileWriter::kOtherLake ||
         (writer == FileWriter::kSomeLake && !file.is_relative && io::IsNamedWithUuid(file.path));
}

Status Sweep::Choose(const std::vector<std::string>& listed,
                     const std::vector<ScheduledFile>& scheduled,
                     const std::vector<io::FileIdentity>& orphans, int64_t cutoff_micros) {
  const std::string root = spell_(catalog_.Absolute(catalog_.data_path()));
  for (const std::string& path : listed) {
    const std::string& spelled = *known_.insert(spell_(path)).first;
    // A registered file may be a link to one that is no longer listed itself.
    if (!io::IsRemote(spelled) && (!spelled.starts_with(root) || !IsNamedByALake(spelled))) {
      known_.insert(std::filesystem::weakly_canonical(spelled));
    }
  }
  std::unordered_set<std::string> staying;
  for (const ScheduledFile& file : scheduled) {
    if (file.since_micros > cutoff_micros) staying.insert(spell_(file.path));
  }
  std::unordered_set<std::string> seen;
  for (const ScheduledFile& file : scheduled) {
    ARROW_RETURN_NOT_OK(operation_.Poll());
    const std::string path = spell_(file.path);
    const bool is_first = seen.insert(path).second;
    if (known_.contains(path)) {
      registered_again_.push_back(file.id);
    } else if (IsAnotherLakes(file) || (!path.starts_with(root) && !options_.delete_external)) {
      if (is_first) result_.files_external.push_back(path);
    } else if (staying.contains(path)) {
      if (is_first) result_.files_waiting.push_back(path);
    } else {
      // The name of a registered file may have gone to another file since.
      if (is_first)
        condemned_.push_back({path, IsNamedByALake(path) ? INT64_MAX : file.since_micros});
      condemned_ids_.push_back(file.id);
    }
  }
  known_.merge(seen);
  for (const io::FileIdentity& orphan : orphans) {
    const std::string path = spell_(orphan.path);
    if (!path.starts_with(root) || !known_.insert(path).second) continue;
    if (orphan.change_time_ns / 1000 > cutoff_micros) {
      result_.files_waiting.push_back(path);
    } else {
      condemned_.push_back({path, cutoff_micros});
      orphans_.push_back(path.substr(root.size()));
    }
  }
  return Status::OK();
}

Status Sweep::Claim(sql::Transaction& transaction) {
  ARROW_RETURN_NOT_OK(Unschedule(transaction, registered_again_));
  return ClaimFiles(transaction, condemned_ids_, orphans_).Value(&condemned_ids_);
}

Status Sweep::Delete() {
  const auto remove = [&](int64_t i) -> Status {
    Condemned& file = condemned_[i];
    ARROW_ASSIGN_OR_RAISE(file.found, io::FindFile(file.path, operation_));
    if (!file.found || file.is_too_new() || options_.dry_run) return Status::OK();
    return io::RemoveFile(file.path, operation_);
  };
  ARROW_RETURN_NOT_OK(
      operation_.ParallelFor(runtime::Pool::kIo, std::ssize(condemned_), 0, remove));
  for (const Condemned& file : condemned_) {
    if (!file.found) continue;
    if (file.is_too_new() && !IsNamedByALake(file.path)) {
      operation_.Warn(file.path,
                      Concat(file.path, " has changed since it left the lake, and stays"));
      continue;
    }
    (file.is_too_new() ? result_.files_waiting : result_.files_deleted).push_back(file.path);
    if (!file.is_too_new()) result_.bytes_freed += file.found->size;
  }
  return Status::OK();
}

Status Sweep::Release() const {
  if (condemned_ids_.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, BeginExclusive(catalog_));
  ARROW_RETURN_NOT_OK(Unschedule(transaction, condemned_ids_));
  return transaction.Commit();
}

Status RefuseFilesBeingSwept(sql::Transaction& transaction, const Catalog& catalog,
                             std::span<const std::string> paths) {
  if (paths.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto claimed, ClaimedFiles(transaction, catalog));
  if (claimed.empty()) return Status::OK();
  Speller spell;
  std::unordered_set<std::string> added;
  for (const std::string& path : paths) added.insert(spell(path));
  for (const ScheduledFile& file : claimed) {
    if (!added.contains(spell(file.path))) continue;
    return Error(ErrorKind::kConflict, file.path,
                 " is being deleted by an expiry, so nothing was written; if that expiry was "
                 "interrupted, run it again");
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
