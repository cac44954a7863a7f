// Restoring: a new snapshot with the rows and columns of an earlier one. Rows that both have stay
// where they are, a file that has left comes back under a second name, and only the rest is copied.
#include <unistd.h>

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "sources/ducklake/catalog/column_changes.h"
#include "sources/ducklake/catalog/conflicts.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/read_rows.h"
#include "sources/ducklake/write/row_edit.h"

namespace skipstone::ducklake {
namespace {

// The others of so many rows.
prune::RowSelection Without(const prune::RowSelection& some, int64_t rows) {
  prune::RowSelection others;
  int64_t next = 0;
  for (const prune::RowRange& range : some.ranges()) {
    others.Append({std::exchange(next, range.end), range.begin});
  }
  others.Append({next, rows});
  return others;
}

class Restorer {
 public:
  Restorer(const LakeFiles& then, const FileList& now, TableWrite& write, Removal& removal,
           RowChanges& changes)
      : then_(then),
        now_(now),
        write_(write),
        removal_(removal),
        changes_(changes),
        copies_(write, WithRowIds(write.table())) {}

  // Returns how many rows come back.
  Result<int64_t> Run() {
    std::vector<bool> was_there(now_.num_data_files());
    for (int64_t file = 0; file < then_.list.num_data_files(); ++file) {
      ARROW_RETURN_NOT_OK(write_.operation().Poll());
      const int64_t same = FindSameFile(now_, then_.list, file);
      if (same >= 0) was_there[same] = true;
      ARROW_RETURN_NOT_OK(same >= 0 ? Reconcile(file, same) : BringBack(file));
    }
    for (int64_t file = 0; file < now_.num_data_files(); ++file) {
      if (!was_there[file]) removal_.AddAll(file);
    }
    ARROW_RETURN_NOT_OK(ReconcileInlined());
    ARROW_RETURN_NOT_OK(copies_.Finish(changes_.added));
    return returned_;
  }

 private:
  Status Reconcile(int64_t file, int64_t same) {
    const int64_t rows = now_.Int(same, FileRow::kRecords);
    ARROW_ASSIGN_OR_RAISE(const auto before, LiveIn(then_.list, file, write_.operation()));
    ARROW_ASSIGN_OR_RAISE(const auto after, LiveIn(now_, same, write_.operation()));
    const prune::RowSelection later = prune::Intersect(after, Without(before, rows));
    for (const prune::RowRange& range : later.ranges()) {
      removal_.Add(same, {range.begin, range.size()});
    }
    return Copy(file, prune::Intersect(before, Without(after, rows)));
  }

  // An inlined row's version is its table, its id and its snapshot.
  Status ReconcileInlined() {
    const auto versions = [](const FileList& list) {
      std::map<std::tuple<std::string, int64_t, int64_t>, table::RowAddress> all;
      for (int64_t file = list.num_data_files(); file < list.size(); ++file) {
        const sql::SqlRows& rows = list.inlined_rows(file);
        for (int64_t row = 0; row < rows.size(); ++row) {
          all[{list.path(file), rows.Int(row, InlinedRow::kRowId),
               rows.Int(row, InlinedRow::kBegin)}] = {file, row};
        }
      }
      return all;
    };
    const auto before = versions(then_.list);
    const auto after = versions(now_);
    for (const auto& [version, row] : after) {
      if (!before.contains(version)) removal_.Add(row.file, {row.position, 1});
    }
    // A table's rows are in the order of their versions.
    std::map<int64_t, prune::RowSelection> gone;
    for (const auto& [version, row] : before) {
      if (!after.contains(version)) gone[row.file].Append({row.position, row.position + 1});
    }
    for (const auto& [file, rows] : gone) ARROW_RETURN_NOT_OK(Copy(file, rows));
    return Status::OK();
  }

  Status BringBack(int64_t file) {
    ARROW_ASSIGN_OR_RAISE(const auto live, LiveIn(then_.list, file, write_.operation()));
    if (live.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const bool linked, Link(file, live));
    return linked ? Status::OK() : Copy(file, live);
  }

  // The catalog must not list one path twice: DuckDB's cleanup would delete it with the first.
  Result<bool> Link(int64_t file, const prune::RowSelection& live) {
    const FileList& list = then_.list;
    const std::string source = list.rows().catalog.Absolute(list.path(file));
    const auto folder = OwnFolder(list, file);
    // DuckDB's change feed would give the file's deleted rows as updated, and so as live.
    if (live.num_rows() < list.Int(file, FileRow::kRecords)) return false;
    if (!folder || io::IsRemote(source) || list.mapping(file) != nullptr ||
        list.Int(file, FileRow::kPartitionId) != write_.table().partition_id) {
      return false;
    }
    ARROW_ASSIGN_OR_RAISE(RowIdRecord ids, then_.row_ids.RecordOf(file, write_.operation()));
    if (ids.embeds_snapshot_ids) return false;
    ARROW_ASSIGN_OR_RAISE(const std::string name, write_.NameFile(*folder, ""));
    if (link(source.c_str(), write_.Absolute(name).c_str()) != 0) {
      write_.Discard(name);
      return false;
    }
    NewDataFile added = {
        .file = {name, list.Int(file, FileRow::kRecords), list.Int(file, FileRow::kBytes),
                 list.Int(file, FileRow::kFooterBytes)},
        .ids = std::move(ids),
        .same_as = list.Int(file, FileRow::kDataFileId),
        .first_row_id = list.Int(file, FileRow::kRowIdStart)};
    changes_.added.push_back(std::move(added));
    returned_ += live.num_rows();
    return true;
  }

  Status Copy(int64_t file, const prune::RowSelection& rows) {
    if (rows.empty()) return Status::OK();
    if (!all_columns_) {
      ARROW_RETURN_NOT_OK(CheckWritable(write_.table()));
      constexpr table::MetaColumn kIds = table::MetaColumn::kRowId;
      const auto& schema = then_.list.schema();
      ARROW_ASSIGN_OR_RAISE(all_columns_,
                            plan::Query::Make(schema, AllColumnsAnd(*schema, {&kIds, 1})));
    }
    returned_ += rows.num_rows();
    ARROW_ASSIGN_OR_RAISE(const table::DataFile stored, then_.list.Stored(file));
    return ReadPositions(*all_columns_, stored, rows, write_.operation(),
                         [&](const auto& columns, const Rows&) { return copies_.Add(columns); });
  }

  const LakeFiles& then_;
  const FileList& now_;
  TableWrite& write_;
  Removal& removal_;
  RowChanges& changes_;
  DataWriter copies_;
  std::shared_ptr<const plan::Query> all_columns_;
  int64_t returned_ = 0;
};

}  // namespace

Result<Written> Restore(const LakeState& table, int64_t snapshot, const WriteOptions& options,
                        Operation& operation) {
  ARROW_RETURN_NOT_OK(table.Reload(snapshot));
  ARROW_ASSIGN_OR_RAISE(const TableDefinition wanted, LoadDefinition(table, snapshot));
  ARROW_ASSIGN_OR_RAISE(const LakeState::Ptr newest, table.Follow(std::nullopt, operation));
  int64_t returned = 0;
  LakeState::Ptr source;
  RowEdit edit = {.reruns = true};
  edit.redefine = [&](TableWrite& write, TableDefinition& definition) {
    if (definition.rules == wanted.rules) return Status::OK();
    ARROW_RETURN_NOT_OK(CheckKeysSurvive(definition, wanted));
    write.AlterFirst(definition, [&wanted, present = definition](auto& transaction, auto& next) {
      return RestoreColumns(transaction, next, present, wanted);
    });
    definition.columns = wanted.columns;
    definition.rules = wanted.rules;
    return Status::OK();
  };
  edit.prepare = [&](const LakeState& now, TableWrite& write, Removal& removal,
                     RowChanges& changes) -> Status {
    ARROW_ASSIGN_OR_RAISE(source, now.Reload(snapshot));
    return Restorer(source->files(), now.files().list, write, removal, changes)
        .Run()
        .Value(&returned);
  };
  edit.check_later = [&](const LakeState& then, const LakeState& now) -> Status {
    if (!HaveSameRows(then.files().list, now.files().list)) return LaterRowsMatch(then);
    // A purge may have erased rows that only the past had, and a copy must not bring them back.
    ARROW_ASSIGN_OR_RAISE(const LakeState::Ptr again, now.Reload(snapshot));
    const auto inlined_rows = [](const InlinedTable& each) { return each.rows.size(); };
    if (source->files().SameFiles(again->files()) &&
        std::ranges::equal(source->rows().inlined, again->rows().inlined, {}, inlined_rows,
                           inlined_rows)) {
      return Status::OK();
    }
    return Conflict(now.rows().table, Concat("has had snapshot ", snapshot, " rewritten"));
  };
  ARROW_ASSIGN_OR_RAISE(Written written, EditRows(*newest, edit, options, operation));
  WriteResult& result = written.result;
  result.rows_deleted += std::exchange(result.rows_updated, 0);
  result.rows_inserted = returned;
  result.first_row_id = -1;
  if (!written.state) written.state = newest;
  return written;
}

}  // namespace skipstone::ducklake
