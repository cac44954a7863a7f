// Compaction. New files take the place of the old ones at every snapshot, so no row changes its id
// or its snapshot id, and the change feed shows nothing. Live rows go to files without deletes.
// Deleted rows go to files that only the past sees, and that expiry removes.
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "ducklake/change_events.h"
#include "parquet/column_encoder.h"
#include "table/live_rows.h"
#include "table/opened_file.h"
#include "write/data_writer.h"
#include "write/fit.h"
#include "write/operations.h"
#include "write/read_rows.h"
#include "write/removal.h"

namespace skipstone {
namespace {

// Only files that agree in this can be joined.
struct Kind {
  int64_t columns_at = 0;  // The snapshot that gave the table the columns that they have.
  int64_t partition_id = -1;
  PartitionValueList partition_values;

  auto operator<=>(const Kind&) const = default;
};

struct Source {
  int64_t file = 0;
  bool is_urgent = false;  // Worth rewriting even alone.
  RowIdRecord ids;
};

int64_t ColumnsAt(const std::vector<int64_t>& changes, int64_t snapshot) {
  const auto next = std::ranges::upper_bound(changes, snapshot);
  return next == changes.begin() ? *next : *std::prev(next);
}

// Nothing if the file is best left as it is.
Result<std::optional<Source>> Consider(const FileList& files, int64_t file,
                                       const TableDefinition& table, const CompactOptions& options,
                                       Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const DataFile data, files.Visible(file));
  int64_t live = data.live_rows;
  if (live < 0) {
    ARROW_ASSIGN_OR_RAISE(const auto rows, LiveRows(data, operation));
    live = rows ? rows->num_rows() : data.num_rows;
  }
  const auto deleted = static_cast<double>(data.num_rows - live);
  Source source = {file, deleted > 0 && deleted >= options.deleted_share * data.num_rows};
  if (options.rewrite && !source.is_urgent) {
    InputFile input(data.identity, operation);
    ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooter(data, input));
    source.is_urgent = LayoutOfWriter(footer->schema().created_by()) != table.layout;
  }
  if (!source.is_urgent && data.identity.size >= table.target_file_bytes / 4) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(source.ids, ExamineFile(data, false, operation));
  // Nothing says which snapshots see the rows of an added file that brings snapshot ids along.
  if (data.mapping && source.ids.embeds_snapshot_ids) return std::nullopt;
  return source;
}

Result<std::map<int64_t, PartitionValueList>> LoadPartitionValues(Transaction& transaction,
                                                                  int64_t table_id) {
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
      transaction.Select(
          {{"data_file_id"}, {"partition_value", SqlType::kText}},
          "ducklake_file_partition_value WHERE table_id = $1 ORDER BY partition_key_index",
          {table_id}));
  std::map<int64_t, PartitionValueList> values;
  for (int64_t row = 0; row < rows.size(); ++row) {
    values[rows.Int(row, 0)].emplace_back(rows.TextOrNull(row, 1));
  }
  return values;
}

// Writes the successors of some files of one kind.
class Joiner {
 public:
  // `history` lists every file of the table up to the snapshot of `files`.
  Joiner(TableWrite& write, const FileList& files, const FileList& history, const Kind& kind)
      : write_(write), files_(files), history_(history), kind_(kind) {}

  Status Join(const std::vector<Source>& sources, const TableDefinition& then,
              std::vector<NewDataFile>& out) {
    ARROW_RETURN_NOT_OK(CheckWritable(then));
    TableRows rows = files_.rows();
    rows.window = {kind_.columns_at, kind_.columns_at};
    rows.inlined.clear();
    ARROW_ASSIGN_OR_RAISE(as_written_, FileList::Make(std::move(rows)));
    for (const Source& source : sources) ARROW_RETURN_NOT_OK(AddPart(source));
    const std::string_view path = files_.rows().files.Text(sources[0].file, FileRow::kPath);
    if (kind_.partition_id >= 0 && !IsAbsolute(path) && path.find("..") == path.npos &&
        files_.Int(sources[0].file, FileRow::kPathIsRelative) == 1) {
      folder_ = path.substr(0, path.rfind('/') + 1);
    }
    const size_t first = out.size();
    ARROW_RETURN_NOT_OK(WriteLive(sources, out));
    ARROW_RETURN_NOT_OK(WriteDead(out));
    int64_t lost = 0;
    for (const Part& part : parts_) lost += part.file.num_rows;
    for (NewDataFile& file : std::span(out).subspan(first)) {
      file.partition_id = kind_.partition_id;
      file.partition_values = kind_.partition_values;
      lost -= file.file.rows;
    }
    if (lost == 0) return Status::OK();
    return Corrupt(parts_[0].file.identity.path, ": compacting it would lose ", lost, " rows");
  }

 private:
  struct Part {
    DataFile file;
    RowSelection live;
    RowSelection dead;
  };

  Status AddPart(const Source& source) {
    Part& part = parts_.emplace_back();
    ARROW_ASSIGN_OR_RAISE(part.file, as_written_.Stored(source.file));
    ARROW_ASSIGN_OR_RAISE(const ChangeEvents events,
                          DeletionsOf(files_, source.file, history_, write_.operation()));
    int64_t next = 0;
    for (const int64_t position : events.positions) {
      part.live.Append({std::exchange(next, position + 1), position});
      part.dead.Append({position, position + 1});
    }
    part.live.Append({next, part.file.num_rows});
    deaths_.insert(deaths_.end(), events.snapshots.begin(), events.snapshots.end());
    return Status::OK();
  }

  Status Copy(RowSelection Part::* rows, const std::vector<MetaColumn>& embedded, bool sorts,
              std::vector<NewDataFile>& out) {
    const auto& schema = as_written_.schema();
    ARROW_ASSIGN_OR_RAISE(const auto query, Query::Make(schema, AllColumnsAnd(*schema, embedded)));
    const TableDefinition& table = write_.table();
    TableDefinition form = {.columns = schema->columns(),
                            .layout = table.layout,
                            .target_file_bytes = table.target_file_bytes};
    for (const MetaColumn meta : embedded) {
      form.columns.push_back(
          EmbeddedColumn(meta == MetaColumn::kRowId ? kRowIdFieldId : kSnapshotIdFieldId));
    }
    if (sorts) {
      form.sort_keys = table.sort_keys;
      form.sort_keys.push_back({EmbeddedColumn(kRowIdFieldId).field->name()});
    }
    DataWriter writer(write_, std::move(form), folder_);
    for (const Part& part : parts_) {
      ARROW_RETURN_NOT_OK(
          ReadPositions(*query, part.file, part.*rows, write_.operation(),
                        [&](const auto& columns, const Rows&) { return writer.Add(columns); }));
    }
    return writer.Finish(out);
  }

  Status WriteLive(const std::vector<Source>& sources, std::vector<NewDataFile>& out) {
    // Ids need no column where the catalog can give them.
    int64_t next_id = parts_[0].file.first_row_id;
    const int64_t snapshot = parts_[0].file.snapshot_id;
    bool counts_up = deaths_.empty() && write_.table().sort_keys.empty();
    bool one_snapshot = true;
    for (size_t i = 0; i < sources.size(); ++i) {
      const DataFile& file = parts_[i].file;
      counts_up &= !sources[i].ids.embeds_row_ids && file.first_row_id == next_id;
      one_snapshot &= !sources[i].ids.embeds_snapshot_ids && file.snapshot_id == snapshot;
      next_id = file.first_row_id + file.num_rows;
    }
    std::vector<MetaColumn> embedded;
    if (!counts_up) embedded.push_back(MetaColumn::kRowId);
    if (!one_snapshot) embedded.push_back(MetaColumn::kSnapshotId);
    const size_t first = out.size();
    ARROW_RETURN_NOT_OK(Copy(&Part::live, embedded, /*sorts=*/!counts_up, out));
    next_id = parts_[0].file.first_row_id;
    for (NewDataFile& file : std::span(out).subspan(first)) {
      if (one_snapshot) file.snapshots = {snapshot, snapshot};
      if (counts_up) file.first_row_id = std::exchange(next_id, next_id + file.file.rows);
    }
    return Status::OK();
  }

  // Such a file ends with its last row, and a delete file dates the deaths of the others.
  Status WriteDead(std::vector<NewDataFile>& out) {
    const size_t first = out.size();
    ARROW_RETURN_NOT_OK(
        Copy(&Part::dead, {MetaColumn::kRowId, MetaColumn::kSnapshotId}, /*sorts=*/false, out));
    std::span<const int64_t> rest = deaths_;
    for (NewDataFile& file : std::span(out).subspan(first)) {
      const auto deaths = rest.first(file.file.rows);
      rest = rest.subspan(file.file.rows);
      file.end_snapshot = std::ranges::max(deaths);
      ChangeEvents earlier;
      for (int64_t position = 0; position < file.file.rows; ++position) {
        if (deaths[position] == *file.end_snapshot) continue;
        earlier.positions.push_back(position);
        earlier.snapshots.push_back(deaths[position]);
      }
      if (earlier.positions.empty()) continue;
      ARROW_ASSIGN_OR_RAISE(file.deletes,
                            WriteDeleteFile(write_, write_.table().entry.directory + file.file.path,
                                            earlier.positions, earlier.snapshots));
    }
    return Status::OK();
  }

  TableWrite& write_;
  const FileList& files_;
  const FileList& history_;
  const Kind& kind_;
  FileList as_written_;  // `files_`, with the columns of this kind.
  std::string folder_;
  std::vector<Part> parts_;
  std::vector<int64_t> deaths_;  // The snapshot that deleted each dead row of each part.
};

Result<RowChanges> Prepare(TableWrite& write, const FileList& files,
                           const CompactOptions& options) {
  const TableDefinition& table = write.table();
  const Catalog& catalog = files.rows().catalog;
  Operation& operation = write.operation();
  std::vector<std::optional<Source>> considered(files.num_data_files());
  ARROW_RETURN_NOT_OK(operation.ParallelFor(Pool::kIo, files.num_data_files(), 0, [&](int64_t i) {
    return Consider(files, i, table, options, operation).Value(&considered[i]);
  }));

  std::map<Kind, std::vector<Source>> groups;
  std::map<int64_t, TableDefinition> definitions;
  FileList history;
  const std::vector<int64_t> alterations = files.history().Changes();
  {
    ARROW_ASSIGN_OR_RAISE(Transaction transaction, catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(auto values, LoadPartitionValues(transaction, table.entry.id));
    for (const std::optional<Source>& source : considered) {
      if (!source) continue;
      // A file that spans a change of columns has the later ones, and its past must keep them all.
      const Interval snapshots = files.snapshots(source->file);
      const int64_t columns_at = ColumnsAt(alterations, snapshots.first);
      if (columns_at != ColumnsAt(alterations, snapshots.last)) continue;
      groups[{columns_at, files.Int(source->file, FileRow::kPartitionId),
              values[files.Int(source->file, FileRow::kDataFileId)]}]
          .push_back(*source);
    }
    std::erase_if(groups, [](const auto& group) {
      return group.second.size() == 1 && !group.second[0].is_urgent;
    });
    if (groups.empty()) return RowChanges();
    for (const auto& [kind, sources] : groups) {
      if (definitions.contains(kind.columns_at)) continue;
      ARROW_ASSIGN_OR_RAISE(definitions[kind.columns_at],
                            TableDefinition::Load(transaction, table.entry, kind.columns_at));
    }
    ARROW_ASSIGN_OR_RAISE(history, LoadPast(transaction, files));
  }

  RowChanges changes;
  for (auto& [kind, sources] : groups) {
    std::ranges::stable_sort(sources, {}, [&](const Source& source) {
      return source.ids.ranges.empty() ? files.Int(source.file, FileRow::kRowIdStart)
                                       : source.ids.ranges[0].first;
    });
    ARROW_RETURN_NOT_OK(Joiner(write, files, history, kind)
                            .Join(sources, definitions[kind.columns_at], changes.added));
    for (const Source& source : sources) changes.replaced_files.push_back(source.file);
  }
  return changes;
}

}  // namespace

Result<Written> Compact(const LakeState& table, const CompactOptions& options,
                        Operation& operation) {
  if (!(options.deleted_share >= 0 && options.deleted_share <= 1)) {
    return Error(ErrorKind::kArgument, "deleted_share is ", options.deleted_share,
                 "; it must be from 0 to 1");
  }
  ARROW_ASSIGN_OR_RAISE(TableDefinition definition, LoadDefinition(table, std::nullopt));
  // DuckDB dates its files back. Only those of the newest snapshot hold no later changes, which a
  // compaction would drop.
  ARROW_ASSIGN_OR_RAISE(const LakeState::Ptr now, table.Reload(std::nullopt));
  const FileList& files = now->files().list;
  if (files.snapshot() != definition.snapshot) {
    ARROW_ASSIGN_OR_RAISE(definition, LoadDefinition(table, files.snapshot()));
    ARROW_ASSIGN_OR_RAISE(Transaction transaction, table.rows().catalog.BeginRead());
    const Status kept = ResolveSnapshot(transaction, files.snapshot()).status();
    if (!kept.ok() && KindOf(kept) == ErrorKind::kSnapshotExpired) {
      return Conflict(definition.entry, "has changed while the compaction began");
    }
    ARROW_RETURN_NOT_OK(kept);
  }
  definition.layout = options.layout.value_or(definition.layout);
  TableWrite write(table.rows().catalog, definition, operation);
  const auto changes = Prepare(write, files, options);
  ARROW_RETURN_NOT_OK(ExplainFailure(*now, changes.status(), operation));
  ARROW_ASSIGN_OR_RAISE(const WriteResult result, write.Commit(*changes, &files));
  return Conclude(table, result, operation);
}

}  // namespace skipstone
