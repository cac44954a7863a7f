#include "sources/ducklake/write/purge.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/catalog/conflicts.h"
#include "sources/ducklake/catalog/home.h"
#include "sources/ducklake/catalog/inlined_tables.h"
#include "sources/ducklake/catalog/partition_values.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/doomed_rows.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/once.h"
#include "sources/ducklake/write/read_rows.h"
#include "sources/ducklake/write/removal.h"

namespace skipstone::ducklake {
namespace {

// All that the catalog has of a table, at one moment.
struct WholeTable {
  static Result<WholeTable> Load(const Catalog& catalog, sql::Transaction& transaction,
                                 const TableEntry& table) {
    ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
    ARROW_ASSIGN_OR_RAISE(const TableEntry entry, FindAgain(catalog, transaction, table, newest));
    WholeTable whole;
    ARROW_ASSIGN_OR_RAISE(whole.definition, TableDefinition::Load(transaction, entry, newest));
    ARROW_ASSIGN_OR_RAISE(whole.rows, TableRows::Load(catalog, transaction, entry, {0, newest}));
    ARROW_ASSIGN_OR_RAISE(whole.partitions, LoadPartitionValues(transaction, entry.id));
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows totals,
        transaction.Select({{"next_row_id"}}, "ducklake_table_stats WHERE table_id = $1",
                           {entry.id}));
    if (totals.size() > 0) whole.next_row_id = totals.Int(0, 0);
    return whole;
  }

  TableDefinition definition;
  TableRows rows;
  std::map<int64_t, PartitionValueList> partitions;
  int64_t next_row_id = 0;
};

// One try at the first step. Each file with doomed rows gets a successor that the same snapshots
// see, so the other rows keep their ids, their past and their order.
class Erasure {
 public:
  Erasure(const WholeTable& whole, const FileList& past, const DoomedRows& doomed,
          const WriteOptions& options, Operation& operation)
      : whole_(whole),
        past_(past),
        doomed_(doomed),
        operation_(operation),
        write_(past.rows().catalog, whole.definition, operation),
        committer_(whole.definition.entry, options) {}

  // Returns the snapshot.
  Result<int64_t> Run() {
    const Catalog& catalog = write_.catalog();
    if (doomed_.rows == 0) {
      ARROW_RETURN_NOT_OK(committer_.CommitNothing(catalog, past_.snapshot()));
      return past_.snapshot();
    }
    for (int64_t file = 0; file < past_.num_data_files(); ++file) {
      if (!doomed_.positions[file].empty()) ARROW_RETURN_NOT_OK(Rewrite(file));
    }
    ARROW_RETURN_NOT_OK(write_.HandOver());
    auto snapshot = committer_.Commit(catalog, operation_, [&](auto& transaction, auto& next) {
      return Apply(transaction, next);
    });
    if (committer_.may_have_committed()) return snapshot;
    for (const NewDataFile& file : changes_.added) {
      write_.Adopt(file.file.path);
      if (file.deletes) write_.Adopt(file.deletes->file.path);
    }
    return snapshot;
  }

  const std::vector<int64_t>& replaced_files() const { return changes_.replaced_files; }

 private:
  // The files, with the columns that the table had at `snapshot`.
  Result<const FileList*> AsWritten(int64_t snapshot) {
    const std::vector<int64_t> alterations = past_.history().Changes();
    const auto next = std::ranges::upper_bound(alterations, snapshot);
    snapshot = next == alterations.begin() ? *next : *std::prev(next);
    FileList& list = as_written_[snapshot];
    if (list.schema()) return &list;
    {
      ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, write_.catalog().BeginRead());
      ARROW_ASSIGN_OR_RAISE(const TableDefinition then,
                            TableDefinition::Load(transaction, write_.table().entry, snapshot));
      ARROW_RETURN_NOT_OK(CheckWritable(then));
    }
    TableRows rows = past_.rows();
    rows.window = {snapshot, snapshot};
    rows.inlined.clear();
    ARROW_ASSIGN_OR_RAISE(rows.columns, ColumnHistory::WithoutListSizes(rows.columns));
    ARROW_ASSIGN_OR_RAISE(list, FileList::Make(std::move(rows)));
    return &list;
  }

  // A file that spans a change of columns keeps, for its past, those that were dropped meanwhile.
  Result<std::vector<table::Column>> ColumnsOf(int64_t file, const FileList& as_written) {
    std::vector<table::Column> columns = as_written.schema()->columns();
    const Interval made = past_.snapshots(file);
    std::vector<int64_t> alterations = past_.history().Changes();
    std::ranges::reverse(alterations);
    for (const int64_t altered : alterations) {
      if (altered <= made.first || altered > made.last) continue;
      ARROW_ASSIGN_OR_RAISE(const FileList* const before, AsWritten(altered - 1));
      for (table::Column column : before->schema()->columns()) {
        if (std::ranges::count(columns, column.field_id, &table::Column::field_id) > 0) continue;
        column.field = column.field->WithName(Concat("_dropped_", column.field_id));
        columns.push_back(std::move(column));
      }
    }
    return columns;
  }

  Status Rewrite(int64_t file) {
    changes_.replaced_files.push_back(file);
    const std::vector<int64_t>& gone = doomed_.positions[file];
    ARROW_ASSIGN_OR_RAISE(const FileList* const list, AsWritten(past_.snapshots(file).last));
    ARROW_ASSIGN_OR_RAISE(const table::DataFile stored, list->Stored(file));
    const int64_t left = stored.num_rows - std::ssize(gone);
    if (left == 0) return Status::OK();
    prune::RowSelection kept;
    int64_t next = 0;
    for (const int64_t position : gone) kept.Append({std::exchange(next, position + 1), position});
    kept.Append({next, stored.num_rows});

    TableDefinition form = {.layout = write_.table().layout, .target_file_bytes = INT64_MAX};
    ARROW_ASSIGN_OR_RAISE(form.columns, ColumnsOf(file, *list));
    const auto schema = std::make_shared<table::TableSchema>(kLakeRules, form.columns);
    std::vector embedded = {table::MetaColumn::kRowId};
    form.columns.push_back(EmbeddedColumn(table::kRowIdFieldId));
    ARROW_ASSIGN_OR_RAISE(const RowIdRecord ids, ExamineFile(stored, false, operation_));
    if (ids.embeds_snapshot_ids) {
      embedded.push_back(table::MetaColumn::kSnapshotId);
      form.columns.push_back(EmbeddedColumn(table::kSnapshotIdFieldId));
    }
    ARROW_ASSIGN_OR_RAISE(const auto query,
                          plan::Query::Make(schema, AllColumnsAnd(*schema, embedded)));
    DataWriter writer(write_, std::move(form), OwnFolder(past_, file).value_or(""));
    ARROW_RETURN_NOT_OK(
        ReadPositions(*query, stored, kept, operation_,
                      [&](const auto& columns, const Rows&) { return writer.Add(columns); }));
    std::vector<NewDataFile> written;
    ARROW_RETURN_NOT_OK(writer.Finish(written));
    if (written.size() != 1 || written[0].file.rows != left) {
      return Corrupt(stored.identity.path, ": rewriting it would lose rows");
    }
    NewDataFile& successor = changes_.added.emplace_back(std::move(written[0]));
    successor.snapshots = past_.snapshots(file);
    successor.partition_id = past_.Int(file, FileRow::kPartitionId);
    const auto partition = whole_.partitions.find(past_.Int(file, FileRow::kDataFileId));
    if (partition != whole_.partitions.end()) successor.partition_values = partition->second;
    return RestateDeletes(file, successor);
  }

  Status RestateDeletes(int64_t file, NewDataFile& successor) {
    const std::vector<int64_t>& gone = doomed_.positions[file];
    ARROW_ASSIGN_OR_RAISE(const ChangeEvents old, DeletionsOf(past_, file, past_, operation_));
    ChangeEvents deaths;
    for (size_t i = 0; i < old.size(); ++i) {
      const auto above = std::ranges::lower_bound(gone, old.positions[i]);
      if (above != gone.end() && *above == old.positions[i]) continue;
      deaths.Add(old.positions[i] - (above - gone.begin()), old.snapshots[i]);
    }
    ARROW_RETURN_NOT_OK(operation_.Poll());
    return DateDeaths(write_, deaths, successor);
  }

  // Whether no one has changed, moved or copied a doomed row. Rows with new ids come after the
  // purge.
  bool IsStillCurrent(const TableRows& now) const {
    const TableRows& then = past_.rows();
    for (const int64_t file : changes_.replaced_files) {
      const auto same = RowsWithKey(now.files, past_.Int(file, FileRow::kDataFileId));
      if (!IsUntouched(then, file, now) ||
          now.files.Int(same.front(), FileRow::kEnd) != past_.Int(file, FileRow::kEnd)) {
        return false;
      }
    }
    for (int64_t file = 0; file < now.files.size(); ++file) {
      if (RowsWithKey(then.files, now.files.Int(file, FileRow::kDataFileId)).empty() &&
          now.files.Int(file, FileRow::kRowIdStart) < whole_.next_row_id) {
        return false;
      }
    }
    return true;
  }

  Status Apply(sql::Transaction& transaction, NewSnapshot& snapshot) const {
    const Catalog& catalog = write_.catalog();
    const TableEntry& table = write_.table().entry;
    ARROW_ASSIGN_OR_RAISE(const TableRows now,
                          TableRows::Load(catalog, transaction, table, {0, snapshot.previous()}));
    if (!IsStillCurrent(now)) return Conflict(table, "has had rows changed during the purge");
    for (int64_t file = past_.num_data_files(); file < past_.size(); ++file) {
      ARROW_RETURN_NOT_OK(EraseInlined(transaction, file));
    }
    if (!changes_.empty()) {
      ARROW_RETURN_NOT_OK(
          ApplyChanges(transaction, snapshot, catalog, write_.table(), &past_, changes_));
    }
    snapshot.Log("deleted_from_table", table.id);
    snapshot.Log("inlined_delete", table.id);
    ++snapshot.next_file_id;  // DuckDB caches a table's statistics by it.
    return Status::OK();
  }

  Status EraseInlined(sql::Transaction& transaction, int64_t file) const {
    const sql::SqlRows& rows = past_.inlined_rows(file);
    std::map<std::pair<int64_t, int64_t>, std::vector<int64_t>> by_life;
    for (const int64_t row : doomed_.positions[file]) {
      by_life[{rows.Int(row, InlinedRow::kBegin), rows.Int(row, InlinedRow::kEnd, -1)}].push_back(
          rows.Int(row, InlinedRow::kRowId));
    }
    if (by_life.empty()) return Status::OK();
    const InlinedColumns own = InlinedColumns::Of(transaction);
    const std::string name = sql::QuoteIdentifier(past_.path(file));
    const auto count = [&] { return transaction.Select({{"count(*)"}}, name); };
    ARROW_ASSIGN_OR_RAISE(const sql::SqlRows before, count());
    for (const auto& [life, ids] : by_life) {
      ARROW_RETURN_NOT_OK(transaction.ExecuteIn(
          Concat("DELETE FROM ", name, " WHERE ", own.begin, " = $1 AND coalesce(", own.end,
                 ", -1) = $2 AND ", own.row_id, " IN"),
          {life.first, life.second}, ids));
    }
    ARROW_ASSIGN_OR_RAISE(const sql::SqlRows after, count());
    if (before.Int(0, 0) - after.Int(0, 0) == std::ssize(doomed_.positions[file]))
      return Status::OK();
    return Conflict(write_.table().entry, "has had inlined rows changed during the purge");
  }

  const WholeTable& whole_;
  const FileList& past_;
  const DoomedRows& doomed_;
  Operation& operation_;
  TableWrite write_;
  Committer committer_;
  std::map<int64_t, FileList> as_written_;
  RowChanges changes_;
};

// The table's files in all its snapshots. Fills `whole`, but for its rows.
Result<FileList> LoadWholeTable(const LakeState& table, WholeTable& whole) {
  const Catalog& catalog = table.rows().catalog;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(whole, WholeTable::Load(catalog, transaction, table.rows().table));
  }
  // The filter was written for the columns that the handle has.
  for (const table::Column& column : table.schema()->columns()) {
    const table::Column* const now = whole.definition.Find(column.field->name());
    if (now != nullptr && now->field_id != column.field_id) {
      return Conflict(whole.definition.entry, "has been altered");
    }
  }
  return FileList::Make(std::move(whole.rows));
}

Result<PurgeResult> PlanPurge(const LakeState& table, const Filter& where, Operation& operation) {
  WholeTable whole;
  ARROW_ASSIGN_OR_RAISE(const FileList past, LoadWholeTable(table, whole));
  ARROW_ASSIGN_OR_RAISE(const DoomedRows doomed, FindDoomedRows(past, where, operation));
  PurgeResult plan = {.snapshot_id = past.snapshot(), .rows_purged = doomed.rows, .dry_run = true};
  for (int64_t file = 0; file < past.num_data_files(); ++file) {
    if (!doomed.positions[file].empty()) ++plan.files_rewritten;
  }
  return plan;
}

Result<Written> EraseRows(const LakeState& table, const Filter& where, const WriteOptions& options,
                          Operation& operation, PurgeResult& result,
                          std::vector<std::string>& retired) {
  const Catalog& catalog = table.rows().catalog;
  WholeTable whole;
  ARROW_ASSIGN_OR_RAISE(const FileList past, LoadWholeTable(table, whole));
  ARROW_ASSIGN_OR_RAISE(const DoomedRows doomed, FindDoomedRows(past, where, operation));
  Erasure erasure(whole, past, doomed, options, operation);
  ARROW_ASSIGN_OR_RAISE(const int64_t snapshot, erasure.Run());
  result.rows_purged = doomed.rows;
  result.files_rewritten = std::ssize(erasure.replaced_files());
  for (const int64_t file : erasure.replaced_files()) {
    retired.push_back(catalog.Absolute(past.path(file)));
  }
  return Conclude(table, {.snapshot_id = snapshot}, operation);
}

}  // namespace

Result<PurgeResult> Purge(const LakeState& table, const Filter& where, const PurgeOptions& options,
                          Operation& operation,
                          const std::function<void(LakeState::Ptr)>& moved_on) {
  constexpr int kPurgeTries = 5;
  if (where.empty()) {
    return Error(ErrorKind::kArgument, "a purge needs a filter; for every row, say \"true\"");
  }
  const Catalog& catalog = table.rows().catalog;
  ARROW_RETURN_NOT_OK(catalog.CheckOwnDataPath());
  ARROW_RETURN_NOT_OK(RefuseCopiedCatalog(catalog));
  if (options.dry_run) {
    const auto landed = [&]() -> Result<std::optional<PurgeResult>> {
      ARROW_ASSIGN_OR_RAISE(const auto snapshot, FindCommit(table, options.write.commit_id));
      if (!snapshot) return std::nullopt;
      return PurgeResult{.snapshot_id = *snapshot, .already_committed = true, .dry_run = true};
    };
    return Once<PurgeResult>(options.write, landed,
                             [&] { return PlanPurge(table, where, operation); });
  }
  PurgeResult result;
  std::vector<std::string> retired;
  const auto erase = [&]() -> Result<Written> {
    for (int tried = 1;; ++tried) {
      auto written = EraseRows(table, where, options.write, operation, result, retired);
      if (written.ok() || KindOf(written.status()) != ErrorKind::kConflict ||
          tried == kPurgeTries) {
        return written;
      }
      operation.Log(Concat("purging again after try ", tried, ": ", written.status().message()));
    }
  };
  ARROW_ASSIGN_OR_RAISE(Written written, WriteOnce(table, options.write, operation, erase));
  result.snapshot_id = written.result.snapshot_id;
  result.already_committed = written.result.already_committed;
  moved_on(std::move(written.state));
  const Status erased = CatchExceptions([&] {
    return EraseRemains(catalog, table.rows().table.id, retired, options.delete_external, operation,
                        result);
  });
  if (erased.ok()) return result;
  return erased.WithMessage(erased.message(), "; no snapshot has the rows any more, but their ",
                            "bytes may remain until the purge is run again");
}

}  // namespace skipstone::ducklake
