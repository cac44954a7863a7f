#include "sources/ducklake/read/renumbering.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>
#include "table/opened_file.h"

namespace skipstone::ducklake {
namespace {

// What the catalog has logged about one table.
class TableLog {
 public:
  static Result<TableLog> Load(const TableRows& rows, int64_t first_snapshot) {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, rows.catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows changes,
        transaction.Select({{"snapshot_id"}, {"changes_made", SqlType::kText}},
                           "ducklake_snapshot_changes WHERE snapshot_id >= $1", {first_snapshot}));
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows sorts,
        transaction.Select({{"sort_id"}}, "ducklake_sort_info WHERE table_id = $1",
                           {rows.table.id}));
    TableLog log;
    log.table_id_ = rows.table.id;
    log.was_ever_sorted_ = sorts.size() > 0;
    for (int64_t row = 0; row < changes.size(); ++row) {
      log.changes_[changes.Int(row, 0)] = Concat(",", changes.Text(row, 1), ",");
    }
    return log;
  }

  bool was_ever_sorted() const { return was_ever_sorted_; }
  // False if one of `snapshots` has expired.
  bool Covers(Interval snapshots) const {
    return std::distance(changes_.lower_bound(snapshots.first),
                         changes_.upper_bound(snapshots.last)) > snapshots.last - snapshots.first;
  }
  // How many of `snapshots` made a change of this kind, and none of the kind `unless`.
  int64_t Count(Interval snapshots, std::string_view kind, std::string_view unless = {}) const {
    const std::string wanted = Concat(",", kind, ":", table_id_, ",");
    const std::string unwanted = Concat(",", unless, ":", table_id_, ",");
    return std::count_if(changes_.lower_bound(snapshots.first),
                         changes_.upper_bound(snapshots.last), [&](const auto& entry) {
                           return entry.second.find(wanted) != std::string::npos &&
                                  entry.second.find(unwanted) == std::string::npos;
                         });
  }

 private:
  int64_t table_id_ = 0;
  bool was_ever_sorted_ = false;
  std::map<int64_t, std::string> changes_;
};

// The data files of `list` that `other` lacks.
std::vector<int64_t> FilesNotIn(const FileList& list, const FileList& other) {
  std::vector<int64_t> files;
  for (int64_t file = 0; file < list.num_data_files(); ++file) {
    if (RowsWithKey(other.rows().files, list.Int(file, FileRow::kDataFileId)).empty()) {
      files.push_back(file);
    }
  }
  return files;
}

// The ids that the file's rows have if they count up, as DuckDB takes them to.
Interval CountedIds(const FileList& list, int64_t file) {
  if (!list.is_inlined(file)) {
    const int64_t first = list.Int(file, FileRow::kRowIdStart);
    return {first, first + list.Int(file, FileRow::kRecords) - 1};
  }
  const sql::SqlRows& rows = list.inlined_rows(file);
  const int64_t first = rows.Int(0, InlinedRow::kRowId);
  return {first, first + std::min(rows.size() - 1, INT64_MAX - std::max<int64_t>(first, 0))};
}

// Whether the ids of a file, which may be gone, are known to be its CountedIds().
Result<bool> CountsUp(const LakeFiles& files, int64_t file, const TableLog& log,
                      Operation& operation) {
  const auto record = files.row_ids.RecordOf(file, operation);
  if (record.ok()) {
    const Interval counted = CountedIds(files.list, file);
    return !record->embeds_row_ids ||
           (record->ranges.size() == 1 && record->ranges[0].first == counted.first &&
            record->ranges[0].last == counted.last);
  }
  if (KindOf(record.status()) != ErrorKind::kFile) return record.status();
  // Only an update and a flush of inlined rows embed ids and give a first id as well.
  const Interval made = files.list.snapshots(file);
  return log.Covers(made) && log.Count(made, "deleted_from_table") == 0 &&
         log.Count(made, "inlined_delete") == 0 && log.Count(made, "inlined_insert") == 0;
}

// What DuckDB has written among some files.
struct DuckDbFiles {
  bool any = false;
  std::vector<Interval> counted;  // The ids of those that embed none.
};

Result<DuckDbFiles> FindDuckDbFiles(const FileList& list, const std::vector<int64_t>& files,
                                    Operation& operation) {
  DuckDbFiles found;
  for (const int64_t file : files) {
    ARROW_ASSIGN_OR_RAISE(const table::DataFile data, list.Stored(file));
    ARROW_ASSIGN_OR_RAISE(const auto reader, table::OpenReader(data, operation));
    ARROW_ASSIGN_OR_RAISE(const auto described, InFile(data.identity.path, reader->Describe()));
    if (described->writer.find("DuckDB") == std::string::npos) continue;
    found.any = true;
    if (reader->schema()->FindId(table::kRowIdFieldId) < 0)
      found.counted.push_back(CountedIds(list, file));
  }
  return found;
}

}  // namespace

Result<bool> MayBeRenumbered(const LakeFiles& before, const LakeFiles& now, Operation& operation) {
  const FileList& old = before.list;
  // A file's id is greater than those of all files that were there when it was written.
  const int64_t last_id =
      old.num_data_files() == 0 ? -1 : old.Int(old.num_data_files() - 1, FileRow::kDataFileId);
  std::vector<int64_t> dated_back;
  for (int64_t file = now.list.num_data_files() - 1;
       file >= 0 && now.list.Int(file, FileRow::kDataFileId) > last_id; --file) {
    if (now.list.Int(file, FileRow::kBegin) <= old.snapshot()) dated_back.push_back(file);
  }
  if (dated_back.empty()) return false;

  std::vector<int64_t> sources = FilesNotIn(old, now.list);
  for (int64_t file = old.num_data_files(); file < old.size(); ++file) sources.push_back(file);
  const Interval since = {old.rows().newest_snapshot + 1,
                          std::max(old.rows().newest_snapshot, now.list.rows().newest_snapshot)};
  int64_t first = since.first;
  for (const int64_t file : sources) first = std::min(first, old.snapshots(file).first);
  ARROW_ASSIGN_OR_RAISE(const TableLog log, TableLog::Load(old.rows(), first));
  // Our own compaction keeps every id, and is logged as a flush too.
  const int64_t merges = log.Count(since, "merge_adjacent", /*unless=*/"inline_flush");
  if (merges == 0 && log.Covers(since)) return false;
  ARROW_ASSIGN_OR_RAISE(const DuckDbFiles written,
                        FindDuckDbFiles(now.list, dated_back, operation));
  if (merges == 0 && !written.any) return false;

  // A second merge can embed the ids that a first one gave out.
  const bool one_merge = log.Covers(since) && log.Count(since, "merge_adjacent") == 1;
  for (const int64_t file : sources) {
    const Interval ids = CountedIds(old, file);
    const auto took_it = [&](const Interval& merged) { return merged.Overlaps(ids); };
    if (one_merge && std::ranges::none_of(written.counted, took_it)) continue;
    if (ids.first < 0) continue;  // No file seems to follow one without a first id.
    if (log.was_ever_sorted()) return true;
    ARROW_ASSIGN_OR_RAISE(const bool counts_up, CountsUp(before, file, log, operation));
    if (!counts_up) return true;
  }
  return false;
}

}  // namespace skipstone::ducklake
