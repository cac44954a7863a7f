// Compaction: choosing the files to replace. New files take their place, and that of inlined rows,
// at every snapshot. So no row changes its id or its snapshot id, and the change feed shows
// nothing.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "format/parquet/column_encoder.h"
#include "format/parquet/parquet.h"
#include "plan/prune_files.h"
#include "sources/ducklake/catalog/partition_values.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/flush.h"
#include "sources/ducklake/write/joiner.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/partition_keys.h"
#include "sources/ducklake/write/removal.h"
#include "table/live_rows.h"
#include "table/opened_file.h"

namespace skipstone::ducklake {
namespace {

struct Source {
  int64_t file = 0;
  bool is_urgent = false;  // Worth rewriting even alone.
  RowIdRecord ids;
};

// Nothing if the file is best left as it is.
Result<std::optional<Source>> Consider(const FileList& files, int64_t file,
                                       const TableDefinition& table, const CompactOptions& options,
                                       Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const table::DataFile data, files.Visible(file));
  int64_t live = data.live_rows;
  if (live < 0) {
    ARROW_ASSIGN_OR_RAISE(const auto rows, table::LiveRows(data, operation));
    live = rows ? rows->num_rows() : data.num_rows;
  }
  const auto deleted = static_cast<double>(data.num_rows - live);
  Source source = {file, deleted > 0 && deleted >= options.deleted_share * data.num_rows};
  if (options.rewrite && !source.is_urgent) {
    io::InputFile input(data.identity, operation);
    ARROW_ASSIGN_OR_RAISE(const auto summary, parquet::Summarize(input, data.footer_size));
    source.is_urgent = parquet::LayoutOfWriter(summary.writer) != table.layout;
  }
  if (!source.is_urgent && data.identity.size >= table.target_file_bytes / 4) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(source.ids, ExamineFile(data, false, operation));
  // Nothing says which snapshots see the rows of an added file that brings snapshot ids along.
  if (data.mapping && source.ids.embeds_snapshot_ids) return std::nullopt;
  return source;
}

// What is joined into the files of one kind.
struct JoinGroup {
  std::vector<Source> files;
  std::vector<JoinPart> inlined;
};

class Compaction {
 public:
  Compaction(TableWrite& write, const FileList& files)
      : write_(write), files_(files), alterations_(files.history().Changes()) {}

  // Chooses among the files that are `wanted`.
  Status Plan(const CompactOptions& options, std::vector<bool> wanted) {
    wanted_ = std::move(wanted);
    Operation& operation = write_.operation();
    std::vector<std::optional<Source>> considered(files_.num_data_files());
    ARROW_RETURN_NOT_OK(
        operation.ParallelFor(runtime::Pool::kIo, std::ssize(considered), 0, [&](int64_t i) {
          if (!wanted_[i]) return Status::OK();
          return Consider(files_, i, write_.table(), options, operation).Value(&considered[i]);
        }));
    ARROW_RETURN_NOT_OK(Load(considered));
    ARROW_RETURN_NOT_OK(GroupInlined());
    std::erase_if(groups_, [](const auto& entry) { return !IsWorthJoining(entry.second); });
    return Status::OK();
  }

  WriteResult Estimate() const {
    WriteResult plan = {.snapshot_id = files_.snapshot(), .dry_run = true};
    for (const auto& [kind, group] : groups_) {
      int64_t bytes = 0;
      for (const Source& source : group.files) bytes += files_.Int(source.file, FileRow::kBytes);
      plan.files_removed += std::ssize(group.files);
      plan.files_added += 1 + (bytes / std::max<int64_t>(1, write_.table().target_file_bytes));
    }
    return plan;
  }

  Result<RowChanges> Write() {
    for (auto& [kind, group] : groups_) ARROW_RETURN_NOT_OK(Join(kind, std::move(group)));
    ARROW_RETURN_NOT_OK(FlushDeletes(write_, files_, wanted_, past_, changes_));
    return std::move(changes_);
  }

 private:
  static bool IsWorthJoining(const JoinGroup& group) {
    return !group.inlined.empty() || group.files.size() > 1 || group.files[0].is_urgent;
  }

  int64_t ColumnsAt(int64_t snapshot) const {
    const auto next = std::ranges::upper_bound(alterations_, snapshot);
    return next == alterations_.begin() ? *next : *std::prev(next);
  }

  // All that is needed of the catalog.
  Status Load(const std::vector<std::optional<Source>>& considered) {
    const TableEntry& table = write_.table().entry;
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, files_.rows().catalog.BeginRead());
    ARROW_ASSIGN_OR_RAISE(auto values, LoadPartitionValues(transaction, table.id));
    for (const std::optional<Source>& source : considered) {
      if (!source) continue;
      // A file that spans a change of columns has the later ones, and its past must keep them all.
      const Interval snapshots = files_.snapshots(source->file);
      const int64_t columns_at = ColumnsAt(snapshots.first);
      if (columns_at != ColumnsAt(snapshots.last)) continue;
      FileKind kind = {columns_at, files_.Int(source->file, FileRow::kPartitionId),
                       values[files_.Int(source->file, FileRow::kDataFileId)]};
      if (HasPresentKeys(kind)) RespellPartition(write_.table(), kind.partition_values);
      groups_[std::move(kind)].files.push_back(*source);
    }
    ARROW_ASSIGN_OR_RAISE(past_, LoadPast(transaction, files_));
    std::set<int64_t> needed;
    for (const auto& [kind, group] : groups_) {
      if (IsWorthJoining(group)) needed.insert(kind.columns_at);
    }
    for (const InlinedTable& rows : past_.rows().inlined) needed.insert(ColumnsAt(rows.columns_at));
    for (const int64_t snapshot : needed) {
      ARROW_ASSIGN_OR_RAISE(definitions_[snapshot],
                            TableDefinition::Load(transaction, table, snapshot));
    }
    return Status::OK();
  }

  Status GroupInlined() {
    if (!wanted_.back()) return Status::OK();
    const TableDefinition& now = write_.table();
    for (int64_t file = past_.num_data_files(); file < past_.size(); ++file) {
      ARROW_RETURN_NOT_OK(write_.operation().Poll());
      const InlinedTable& table = past_.rows().inlined[file - past_.num_data_files()];
      const int64_t columns_at = ColumnsAt(table.columns_at);
      auto partitions = PartitionInlined(past_, file, definitions_.at(columns_at), now);
      if (!partitions.ok() && KindOf(partitions.status()) == ErrorKind::kSchema) {
        write_.operation().Warn(table.name,
                                Concat("the rows of ", table.name,
                                       " stay in the catalog: ", partitions.status().message()));
        continue;
      }
      ARROW_RETURN_NOT_OK(partitions.status());
      for (InlinedPartition& partition : *partitions) {
        const FileKind kind = {columns_at, now.partition_id, std::move(partition.values)};
        groups_[kind].inlined.push_back(std::move(partition.rows));
      }
      changes_.flushed_inlined.push_back(table);
    }
    return Status::OK();
  }

  Status Join(const FileKind& kind, JoinGroup group) {
    ARROW_RETURN_NOT_OK(CheckWritable(definitions_.at(kind.columns_at)));
    // The kinds come in the order of their columns.
    if (!as_written_.schema() || as_written_.snapshot() != kind.columns_at) {
      TableRows rows = files_.rows();
      rows.window = {kind.columns_at, kind.columns_at};
      rows.inlined.clear();
      ARROW_ASSIGN_OR_RAISE(rows.columns, ColumnHistory::WithoutListSizes(rows.columns));
      ARROW_ASSIGN_OR_RAISE(as_written_, FileList::Make(std::move(rows)));
    }
    std::vector<JoinPart> parts = std::move(group.inlined);
    for (const Source& source : group.files) {
      ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), PartOf(source));
      changes_.replaced_files.push_back(source.file);
    }
    return JoinParts(write_, kind, as_written_.schema(), FolderOf(kind, group), std::move(parts),
                     changes_.added);
  }

  Result<JoinPart> PartOf(const Source& source) const {
    JoinPart part = {.ids = source.ids};
    ARROW_ASSIGN_OR_RAISE(part.file, as_written_.Stored(source.file));
    ARROW_ASSIGN_OR_RAISE(ChangeEvents events,
                          DeletionsOf(files_, source.file, past_, write_.operation()));
    int64_t next = 0;
    for (const int64_t position : events.positions) {
      part.live.Append({std::exchange(next, position + 1), position});
      part.dead.Append({position, position + 1});
    }
    part.live.Append({next, part.file.num_rows});
    part.deaths = std::move(events.snapshots);
    return part;
  }

  bool HasPresentKeys(const FileKind& kind) const {
    const TableDefinition& table = write_.table();
    return kind.partition_id == table.partition_id &&
           kind.partition_values.size() == table.partition_keys.size();
  }

  // The files of a partitioning that has ended stay in the folder that they have.
  std::string FolderOf(const FileKind& kind, const JoinGroup& group) const {
    if (HasPresentKeys(kind)) return PartitionFolder(write_.table(), kind.partition_values);
    const int64_t file = group.files[0].file;
    return kind.partition_id >= 0 ? OwnFolder(files_, file).value_or("") : "";
  }

  TableWrite& write_;
  const FileList& files_;
  std::vector<int64_t> alterations_;
  std::vector<bool> wanted_;  // For each data file, and then for the inlined rows.
  FileList past_;
  FileList as_written_;  // `files_`, with the columns of the kind that is being joined.
  std::map<FileKind, JoinGroup> groups_;
  std::map<int64_t, TableDefinition> definitions_;  // By FileKind::columns_at.
  RowChanges changes_;
};

// As Compaction::Plan() takes them: the files that may hold a matching row.
Result<std::vector<bool>> MayMatch(const LakeState& table, const Filter& where,
                                   Operation& operation) {
  std::vector<bool> wanted(table.num_stored_files() + 1, where.empty());
  if (where.empty()) return wanted;
  ARROW_ASSIGN_OR_RAISE(const auto query, plan::Query::Make(table.schema(), {where}));
  ARROW_ASSIGN_OR_RAISE(const auto judged, plan::JudgeFiles(table, *query, operation));
  for (int64_t file = 0; file < table.num_files(); ++file) {
    if (judged.verdicts[file] == prune::Verdict::kNone) continue;
    wanted[std::min(file, table.num_stored_files())] = true;
  }
  return wanted;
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
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, table.rows().catalog.BeginRead());
    const Status kept = ResolveSnapshot(transaction, files.snapshot()).status();
    if (!kept.ok() && KindOf(kept) == ErrorKind::kSnapshotExpired) {
      return Conflict(definition.entry, "has changed while the compaction began");
    }
    ARROW_RETURN_NOT_OK(kept);
  }
  definition.layout = options.layout.value_or(definition.layout);
  TableWrite write(table.rows().catalog, definition, operation, options.write);
  ARROW_ASSIGN_OR_RAISE(auto wanted, MayMatch(*now, options.where, operation));
  Compaction compaction(write, files);
  ARROW_RETURN_NOT_OK(ExplainFailure(*now, compaction.Plan(options, std::move(wanted)), operation));
  if (options.dry_run) return Written{compaction.Estimate()};
  const auto changes = compaction.Write();
  ARROW_RETURN_NOT_OK(ExplainFailure(*now, changes.status(), operation));
  ARROW_ASSIGN_OR_RAISE(const WriteResult result, write.Commit(*changes, &files));
  return Conclude(table, result, operation);
}

}  // namespace skipstone::ducklake
