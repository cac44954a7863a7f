// Expiring snapshots, and deleting what nothing needs any more.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "sources/ducklake/catalog/expiry.h"
#include "sources/ducklake/catalog/home.h"
#include "sources/ducklake/catalog/retention.h"
#include "sources/ducklake/catalog/row_id_record.h"
#include "sources/ducklake/catalog/tags.h"
#include "sources/ducklake/write/index_expiry.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/orphans.h"
#include "sources/ducklake/write/sweep.h"

namespace skipstone::ducklake {
namespace {

// Moves the files that only the `expired` snapshots see from one list to the other, as the removal
// of those snapshots would.
Status PretendToExpire(sql::Transaction& transaction, const Catalog& catalog,
                       std::span<const int64_t> expired, std::vector<std::string>& listed,
                       std::vector<ScheduledFile>& scheduled) {
  ARROW_ASSIGN_OR_RAISE(const auto unseen, FilesToRetire(transaction, catalog, expired));
  std::unordered_map<std::string_view, int64_t> leaving;  // Two tables can list one file.
  for (const ScheduledFile& file : unseen) ++leaving[file.path];
  std::erase_if(listed, [&](const std::string& path) {
    const auto found = leaving.find(path);
    return found != leaving.end() && found->second-- > 0;
  });
  scheduled.insert(scheduled.end(), unseen.begin(), unseen.end());
  std::ranges::stable_sort(scheduled, {}, &ScheduledFile::id);
  return Status::OK();
}

}  // namespace

Result<ExpireResult> Expire(const Catalog& catalog, const ExpireOptions& options,
                            Operation& operation) {
  if (catalog.data_path().empty()) {
    return Error(ErrorKind::kArgument, "cannot expire a lake that has no data path");
  }
  ARROW_RETURN_NOT_OK(catalog.CheckOwnDataPath());
  // A copy may drop its own snapshots, but neither the files nor the indexes that it shares.
  const Status owns_files = RefuseCopiedCatalog(catalog);
  if (owns_files.IsCancelled()) return owns_files;
  if (io::IsRemote(catalog.data_path())) operation.NoteRemote();
  std::vector<io::FileIdentity> orphans;
  if (options.delete_orphans) {
    ARROW_ASSIGN_OR_RAISE(orphans, FindOrphans(catalog, operation));
  }

  ExpireResult result;
  Sweep sweep(catalog, options, operation, result);
  std::map<int64_t, TableEntry> tables;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction,
                          options.dry_run ? catalog.BeginRead() : BeginExclusive(catalog));
    ARROW_ASSIGN_OR_RAISE(const auto older_than,
                          RetentionPeriod(transaction, kSnapshotRetention, options.older_than));
    ARROW_ASSIGN_OR_RAISE(const auto grace,
                          RetentionPeriod(transaction, kFileRetention, options.grace));
    ARROW_ASSIGN_OR_RAISE(tables, AllTables(transaction, catalog));
    ARROW_ASSIGN_OR_RAISE(result.snapshots,
                          SnapshotsToExpire(transaction, MicrosNow() - older_than.count()));
    ARROW_ASSIGN_OR_RAISE(const auto tags, LoadTags(catalog, transaction));
    for (const auto& [name, snapshot] : tags) std::erase(result.snapshots, snapshot);
    if (!options.dry_run) {
      ARROW_RETURN_NOT_OK(RecordHome(catalog, transaction));
      ARROW_RETURN_NOT_OK(RemoveSnapshots(transaction, catalog, result.snapshots));
      ARROW_RETURN_NOT_OK(RemoveStrayRecords(transaction));
    }
    ARROW_ASSIGN_OR_RAISE(auto listed, ListedFiles(transaction, catalog));
    ARROW_ASSIGN_OR_RAISE(auto scheduled, ScheduledFiles(transaction, catalog));
    if (options.dry_run) {
      ARROW_RETURN_NOT_OK(
          PretendToExpire(transaction, catalog, result.snapshots, listed, scheduled));
    }
    ARROW_RETURN_NOT_OK(sweep.Choose(listed, scheduled, orphans, MicrosNow() - grace.count()));
    if (sweep.has_chosen_any()) ARROW_RETURN_NOT_OK(owns_files);
    if (!options.dry_run) {
      // No file goes before the catalog has durably let go of it.
      ARROW_RETURN_NOT_OK(sweep.Claim(transaction));
      ARROW_RETURN_NOT_OK(transaction.Commit());
    }
  }
  ARROW_RETURN_NOT_OK(sweep.Delete());
  if (options.dry_run) return result;
  ARROW_RETURN_NOT_OK(sweep.Release());
  if (owns_files.ok())
    ARROW_RETURN_NOT_OK(ExpireIndexes(catalog, tables, sweep.known(), operation));
  return result;
}

}  // namespace skipstone::ducklake
