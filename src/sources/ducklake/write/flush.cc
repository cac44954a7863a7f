#include "sources/ducklake/write/flush.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <set>
#include <utility>

#include "format/memory/memory.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/partitioning.h"
#include "sources/ducklake/write/removal.h"

namespace skipstone::ducklake {
namespace {

// Values that could not be parsed are there as nulls, and must not be stored as such.
Status CheckParsed(const table::Column& column) {
  return column.refusal.empty() ? Status::OK() : Error(ErrorKind::kSchema, column.refusal);
}

Result<table::DataFile> InlinedAt(const FileList& past, int64_t file, int64_t snapshot) {
  TableRows rows = past.rows();
  rows.window = {snapshot, snapshot};
  ARROW_ASSIGN_OR_RAISE(rows.columns, ColumnHistory::WithoutListSizes(rows.columns));
  rows.inlined = {past.rows().inlined[file - past.num_data_files()]};
  ARROW_ASSIGN_OR_RAISE(const FileList list, FileList::Make(std::move(rows)));
  for (const table::Column& column : list.schema()->columns())
    ARROW_RETURN_NOT_OK(CheckParsed(column));
  return list.Stored(list.num_data_files());
}

Result<Arrangement> ArrangeInlined(const FileList& past, int64_t file, TableDefinition now) {
  for (const table::Column& column : past.schema()->columns()) {
    if (std::ranges::count(now.partition_keys, column.field_id, &PartitionKey::field_id) > 0) {
      ARROW_RETURN_NOT_OK(CheckParsed(column));
    }
  }
  now.sort_keys.clear();
  ARROW_ASSIGN_OR_RAISE(const table::DataFile rows, past.Stored(file));
  return Arrange(now, memory::RowsOf(*rows.format)->column_data());
}

}  // namespace

Result<std::vector<InlinedPartition>> PartitionInlined(const FileList& past, int64_t file,
                                                       const TableDefinition& then,
                                                       const TableDefinition& now) {
  ARROW_RETURN_NOT_OK(CheckWritable(then));
  ARROW_ASSIGN_OR_RAISE(const table::DataFile as_written, InlinedAt(past, file, then.snapshot));
  ARROW_ASSIGN_OR_RAISE(const Arrangement arranged, ArrangeInlined(past, file, now));
  const sql::SqlRows& versions = past.inlined_rows(file);
  std::vector<InlinedPartition> partitions;
  for (const Partition& partition : arranged.partitions) {
    JoinPart part = {as_written, {.embeds_row_ids = true, .embeds_snapshot_ids = true}};
    std::vector<int64_t> ids;
    for (int64_t i = partition.first; i < partition.first + partition.rows; ++i) {
      const int64_t row = arranged.order ? arranged.order->GetValues<int64_t>(1)[i] : i;
      const bool is_live = versions.IsNull(row, InlinedRow::kEnd);
      (is_live ? part.live : part.dead).Append({row, row + 1});
      if (!is_live) part.deaths.push_back(versions.Int(row, InlinedRow::kEnd));
      ids.push_back(versions.Int(row, InlinedRow::kRowId));
    }
    part.ids.ranges = CoverIds(std::move(ids));
    partitions.push_back({partition.values, std::move(part)});
  }
  return partitions;
}

Status FlushDeletes(TableWrite& write, const FileList& files, const std::vector<bool>& wanted,
                    const FileList& past, RowChanges& changes) {
  const std::set<int64_t> replaced(changes.replaced_files.begin(), changes.replaced_files.end());
  for (int64_t file = 0; file < files.num_data_files(); ++file) {
    const int64_t id = files.Int(file, FileRow::kDataFileId);
    if (!wanted[file] || replaced.contains(file) ||
        RowsWithKey(files.rows().inlined_deletes, id).empty())
      continue;
    ARROW_ASSIGN_OR_RAISE(changes.flushed_deletes[file],
                          WritePastDeletes(write, files, file, past));
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
