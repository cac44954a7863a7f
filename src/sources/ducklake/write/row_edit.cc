#include "sources/ducklake/write/row_edit.h"

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "sources/ducklake/catalog/conflicts.h"
#include "sources/ducklake/read/renumbering.h"
#include "sources/ducklake/write/moved_files.h"
#include "sources/ducklake/write/once.h"

namespace skipstone::ducklake {
namespace {

using EditClock = std::chrono::steady_clock;

constexpr int kMostRuns = 10;
// An edit that took less runs again under the catalog's lock, where it cannot lose a second time.
constexpr std::chrono::seconds kBriefEdit(2);
// After a step that took longer, much may have been committed. That is checked before the lock is
// taken, a few times at most, which leaves little to check under it.
constexpr std::chrono::milliseconds kLongStep(100);
constexpr int kMostEarlyChecks = 4;

Result<LakeState::Ptr> StateOf(TableRows rows) {
  ARROW_ASSIGN_OR_RAISE(FileList list, FileList::Make(std::move(rows)));
  return std::make_shared<const LakeState>(std::move(list));
}

// One run of an edit.
class Editor {
 public:
  // `before` is the catalog's definition of `table`. REQUIRES: the arguments outlive this.
  Editor(const LakeState& table, const TableDefinition& before, const RowEdit& edit,
         TableWrite& write)
      : basis_(&table), before_(before), edit_(edit), write_(write), removal_(table.files().list) {}

  bool was_brief() const { return preparing_ < kBriefEdit; }

  Result<WriteResult> Run(bool is_stale) {
    EditClock::time_point checked = EditClock::now();
    if (is_stale) {
      ARROW_ASSIGN_OR_RAISE(LakeState::Ptr present, InPresentFiles(*basis_, write_.operation()));
      if (present) StartFrom(std::move(present));
    }
    ARROW_RETURN_NOT_OK(Prepare());
    // That no row matches is as much a finding about the snapshot as that some do.
    is_stale |= changes_.added.empty() && removal_.empty();
    for (int i = 0; i < kMostEarlyChecks; ++i) {
      if (!std::exchange(is_stale, false) && EditClock::now() - checked < kLongStep) break;
      checked = EditClock::now();
      ARROW_RETURN_NOT_OK(CatchUpEarly());
    }
    ARROW_RETURN_NOT_OK(Settle());
    if (changes_.empty() && !write_.alters()) return write_.Commit(changes_, nullptr);
    // A commit may try again, but a catching up that has failed is left half done.
    Status caught_up;
    const auto catch_up = [&](sql::Transaction& transaction,
                              int64_t newest) -> Result<const FileList*> {
      if (caught_up.ok()) caught_up = CatchUpUnderLock(transaction, newest);
      ARROW_RETURN_NOT_OK(caught_up);
      return &basis_->files().list;
    };
    return Counted(write_.CommitUnderLock(changes_, catch_up));
  }

  Result<WriteResult> RunUnderLock() {
    ARROW_RETURN_NOT_OK(write_.Guard());
    bool has_run = false;
    const auto run = [&](sql::Transaction& transaction, int64_t newest) -> Result<const FileList*> {
      if (std::exchange(has_run, true)) return Conflict(before_.entry, "could not stay locked");
      ARROW_ASSIGN_OR_RAISE(LakeState::Ptr now, Load(write_.catalog().Inside(transaction),
                                                     transaction, newest, ColumnChanges::kNone));
      ARROW_ASSIGN_OR_RAISE(const LakeState::Ptr then, Rebound(now->rows().catalog));
      ARROW_RETURN_NOT_OK(CheckIdsKept(*then, *now));
      StartFrom(std::move(now));
      ARROW_RETURN_NOT_OK(Prepare());
      ARROW_RETURN_NOT_OK(Settle());
      return &basis_->files().list;
    };
    return Counted(write_.CommitUnderLock(changes_, run));
  }

 private:
  int64_t snapshot() const { return basis_->files().list.snapshot(); }

  void StartFrom(LakeState::Ptr state) {
    owned_ = std::move(state);
    basis_ = owned_.get();
    removal_ = Removal(basis_->files().list);
  }

  Status Prepare() {
    const EditClock::time_point start = EditClock::now();
    const Status prepared = edit_.prepare(*basis_, write_, removal_, changes_);
    preparing_ = EditClock::now() - start;
    return ExplainFailure(*basis_, prepared, write_.operation());
  }

  Status Settle() {
    return ExplainFailure(*basis_, removal_.Finish(write_, changes_).Value(&removed_),
                          write_.operation());
  }

  Result<WriteResult> Counted(Result<WriteResult> result) const {
    if (result.ok()) result->rows_deleted = removed_ - result->rows_updated;
    return result;
  }

  Result<LakeState::Ptr> Load(const Catalog& catalog, sql::Transaction& transaction, int64_t newest,
                              ColumnChanges allowed) const {
    ARROW_ASSIGN_OR_RAISE(TableEntry entry,
                          CheckDefinition(transaction, catalog, before_, newest, allowed));
    ARROW_ASSIGN_OR_RAISE(
        TableRows rows, TableRows::Load(catalog, transaction, std::move(entry), {newest, newest}));
    return StateOf(std::move(rows));
  }

  ColumnChanges Harmless() const {
    return write_.alters() ? ColumnChanges::kNone : ColumnChanges::kAdditions;
  }

  // The basis as a state that asks `catalog` for its evidence.
  Result<LakeState::Ptr> Rebound(const Catalog& catalog) const {
    TableRows rows = basis_->rows();
    rows.catalog = catalog;
    return StateOf(std::move(rows));
  }

  Status CatchUpEarly() {
    LakeState::Ptr now;
    {
      ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, write_.catalog().BeginRead());
      ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
      if (newest == snapshot()) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(now, Load(write_.catalog(), transaction, newest, Harmless()));
    }
    return CatchUp(*basis_, std::move(now));
  }

  Status CatchUpUnderLock(sql::Transaction& transaction, int64_t newest) {
    if (newest == snapshot()) return Status::OK();
    const Catalog inside = write_.catalog().Inside(transaction);
    ARROW_ASSIGN_OR_RAISE(LakeState::Ptr now, Load(inside, transaction, newest, Harmless()));
    ARROW_ASSIGN_OR_RAISE(const LakeState::Ptr then, Rebound(inside));
    ARROW_RETURN_NOT_OK(CatchUp(*then, std::move(now)));
    return Settle();
  }

  Status CheckIdsKept(const LakeState& then, const LakeState& now) const {
    ARROW_ASSIGN_OR_RAISE(const bool renumbered,
                          MayBeRenumbered(then.files(), now.files(), write_.operation()));
    return renumbered ? Renumbered(before_.entry.name()) : Status::OK();
  }

  Status CatchUp(const LakeState& then, LakeState::Ptr now) {
    Status status = CheckIdsKept(then, *now);
    if (status.ok()) status = removal_.MoveOn(then.files(), now->files(), write_);
    if (status.ok()) status = edit_.check_later(then, *now);
    // Where rows cannot be followed, nothing proves them unchanged.
    if (!status.ok() &&
        (KindOf(status) == ErrorKind::kFile || KindOf(status) == ErrorKind::kRowId)) {
      return Conflict(before_.entry, Concat("has had files replaced (", status.message(), ")"));
    }
    owned_ = std::move(now);
    basis_ = owned_.get();
    return status;
  }

  const LakeState* basis_;  // The newest state on which the edit is known to be right.
  LakeState::Ptr owned_;    // The same, once it is not the caller's.
  const TableDefinition& before_;
  const RowEdit& edit_;
  TableWrite& write_;
  Removal removal_;
  RowChanges changes_;
  int64_t removed_ = 0;
  EditClock::duration preparing_{};
};

// Sets `is_brief` to whether another run may be under the lock.
Result<WriteResult> RunEdit(const LakeState& table, const RowEdit& edit,
                            const WriteOptions& options, bool& is_brief, Operation& operation) {
  const Catalog& catalog = table.rows().catalog;
  const int64_t snapshot = table.files().list.snapshot();
  int64_t newest = 0;
  ARROW_ASSIGN_OR_RAISE(const TableDefinition before, LoadDefinition(table, snapshot, &newest));
  TableDefinition definition = before;
  TableWrite write(catalog, definition, operation, options);
  if (edit.redefine) ARROW_RETURN_NOT_OK(edit.redefine(write, definition));
  Editor editor(table, before, edit, write);
  auto result = is_brief ? editor.RunUnderLock() : editor.Run(newest != snapshot);
  is_brief = editor.was_brief();
  return result;
}

}  // namespace

Status LaterRowsMatch(const LakeState& then) {
  return Conflict(then.rows().table, Concat("has had matching rows written since snapshot ",
                                            then.files().list.snapshot()));
}

Result<Written> EditRows(const LakeState& table, const RowEdit& edit, const WriteOptions& options,
                         Operation& operation) {
  LakeState::Ptr later;
  bool is_brief = false;
  for (int run = 1;; ++run) {
    const LakeState& seen = later ? *later : table;
    const auto result = RunEdit(seen, edit, options, is_brief, operation);
    if (result.ok()) return Conclude(table, *result, operation);
    if (!edit.reruns || run == kMostRuns || KindOf(result.status()) != ErrorKind::kConflict) {
      return result.status();
    }
    if (!options.commit_id.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto landed, FindCommit(seen, options.commit_id));
      if (landed) return result.status();
    }
    auto now = seen.Follow(std::nullopt, operation);
    if (!now.ok() && now.status().IsCancelled()) return now.status();
    // It cannot run on a table that is gone or the same, or whose row ids are not its caller's.
    if (!now.ok() || (*now)->version() == seen.version() ||
        !(*now)->files().row_ids.CheckKept().ok()) {
      return result.status();
    }
    later = *std::move(now);
    operation.Log(Concat("running a write to ", table.rows().table.name(), " again on snapshot ",
                         later->files().list.snapshot(), ", after a conflict"));
  }
}

Result<Written> EditRows(const LakeState& table, const RowEdit& edit, TableWrite& write) {
  ARROW_ASSIGN_OR_RAISE(const WriteResult result,
                        Editor(table, write.before(), edit, write).Run(/*is_stale=*/true));
  return Conclude(table, result, write.operation());
}

}  // namespace skipstone::ducklake
