// Expiring snapshots, and deleting the files that nothing needs any more.
#include <algorithm>
#include <filesystem>
#include <unordered_set>
#include <utility>

#include "ducklake/expiry.h"
#include "io/folder.h"
#include "io/folder_lock.h"
#include "write/operations.h"
#include "write/speller.h"

namespace skipstone {
namespace {

namespace fs = std::filesystem;

bool IsNamedByAWriter(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("ducklake-") && name.ends_with(".parquet");
}

// Decides under the catalog's lock, so no commit can add a file between the look and the deletion.
class Sweep {
 public:
  Sweep(const Catalog& catalog, const ExpireOptions& options, Operation& operation,
        ExpireResult& result)
      : catalog_(catalog), options_(options), operation_(operation), result_(result) {}

  Status Run(Transaction& transaction, const std::vector<std::string>& strays) {
    ARROW_ASSIGN_OR_RAISE(const auto listed, ListedFiles(transaction, catalog_));
    const std::string root = spell_(catalog_.Absolute(catalog_.data_path()));
    for (const std::string& path : listed) {
      const std::string& spelled = *known_.insert(spell_(path)).first;
      // A registered file may be a link to one that is no longer listed itself.
      if (!spelled.starts_with(root) && !IsRemote(spelled))
        known_.insert(fs::weakly_canonical(spelled));
    }
    ARROW_ASSIGN_OR_RAISE(const auto scheduled, ScheduledFiles(transaction, catalog_));
    const int64_t cutoff = MicrosNow() - options_.grace.value_or(std::chrono::days(1)).count();
    std::vector<int64_t> done;
    std::unordered_set<std::string> staying;
    for (const ScheduledFile& file : scheduled) {
      if (file.since_micros > cutoff) staying.insert(spell_(file.path));
    }
    for (const ScheduledFile& file : scheduled) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      const std::string path = spell_(file.path);
      if (known_.contains(path)) {
        done.push_back(file.id);  // It has been registered again.
      } else if (!path.starts_with(root) && !options_.delete_external) {
        result_.files_external.push_back(path);
      } else if (staying.contains(path)) {
        result_.files_waiting.push_back(path);
      } else {
        // The name of a registered file may have gone to another file since.
        Condemn(path, IsNamedByAWriter(path) ? INT64_MAX : file.since_micros);
        done.push_back(file.id);
      }
    }
    for (const std::string& stray : strays) {
      const std::string path = spell_(stray);
      if (!known_.contains(path) && !staying.contains(path)) Condemn(path, cutoff);
    }
    ARROW_RETURN_NOT_OK(DeleteCondemned());
    return Unschedule(transaction, done);
  }

 private:
  struct Condemned {
    std::string path;
    int64_t cutoff_micros = 0;  // It stays if it was changed after this.
    std::optional<FileIdentity> found;

    bool is_too_new() const { return found->change_time_ns / 1000 > cutoff_micros; }
  };

  void Condemn(const std::string& path, int64_t cutoff_micros) {
    known_.insert(path);
    condemned_.push_back({path, cutoff_micros});
  }

  Status DeleteCondemned() {
    const auto remove = [&](int64_t i) -> Status {
      Condemned& file = condemned_[i];
      ARROW_ASSIGN_OR_RAISE(file.found, FindFile(file.path, operation_));
      if (!file.found || file.is_too_new() || options_.dry_run) return Status::OK();
      return RemoveFile(file.path, operation_);
    };
    ARROW_RETURN_NOT_OK(operation_.ParallelFor(Pool::kIo, std::ssize(condemned_), 0, remove));
    for (const Condemned& file : condemned_) {
      if (!file.found) continue;
      if (file.is_too_new() && !IsNamedByAWriter(file.path)) {
        operation_.Warn(file.path,
                        Concat(file.path, " has changed since it left the lake, and stays"));
        continue;
      }
      (file.is_too_new() ? result_.files_waiting : result_.files_deleted).push_back(file.path);
      if (!file.is_too_new()) result_.bytes_freed += file.found->size;
    }
    return Status::OK();
  }

  const Catalog& catalog_;
  const ExpireOptions& options_;
  Operation& operation_;
  ExpireResult& result_;
  Speller spell_;
  std::unordered_set<std::string> known_;  // Needed, or dealt with.
  std::vector<Condemned> condemned_;
};

// The files in the data path that are named as writers name them. Whoever was writing one of them
// has ended, so it is in the catalog by now or never will be.
Result<std::vector<std::string>> FindStrays(const Catalog& catalog, Operation& operation) {
  const std::string root = catalog.Absolute(catalog.data_path());
  ARROW_ASSIGN_OR_RAISE(std::vector<std::string> paths, ListBelow(root, operation));
  std::erase_if(paths, [](const std::string& path) { return !IsNamedByAWriter(path); });
  if (paths.empty()) return paths;
  ARROW_ASSIGN_OR_RAISE(const bool quiet, FolderLock::IsFree(root, operation));
  if (quiet) return paths;
  operation.Warn("orphans", "a write is under way, so orphans were left for another time");
  return std::vector<std::string>();
}

}  // namespace

Result<ExpireResult> Expire(const Catalog& catalog, const ExpireOptions& options,
                            Operation& operation) {
  if (options.older_than.value_or(std::chrono::days(7)).count() < 0 ||
      options.grace.value_or(std::chrono::days(1)).count() < 0) {
    return Error(ErrorKind::kArgument, "older_than and grace cannot be negative");
  }
  if (catalog.data_path().empty()) {
    return Error(ErrorKind::kArgument, "cannot expire a lake that has no data path");
  }
  if (IsRemote(catalog.data_path())) operation.NoteRemote();
  std::vector<std::string> strays;
  if (options.delete_orphans) {
    ARROW_ASSIGN_OR_RAISE(strays, FindStrays(catalog, operation));
  }
  ExpireResult result;
  Sweep sweep(catalog, options, operation, result);
  {
    ARROW_ASSIGN_OR_RAISE(Transaction transaction, BeginExclusive(catalog));
    ARROW_ASSIGN_OR_RAISE(
        result.snapshots,
        ExpireSnapshots(transaction, catalog,
                        MicrosNow() - options.older_than.value_or(std::chrono::days(7)).count()));
    if (options.dry_run) {
      ARROW_RETURN_NOT_OK(sweep.Run(transaction, strays));
      return result;
    }
    // No file goes before the catalog has durably let go of it.
    ARROW_RETURN_NOT_OK(transaction.Commit());
  }
  ARROW_ASSIGN_OR_RAISE(Transaction transaction, BeginExclusive(catalog));
  ARROW_RETURN_NOT_OK(sweep.Run(transaction, strays));
  ARROW_RETURN_NOT_OK(transaction.Commit());
  return result;
}

}  // namespace skipstone
