#include "sources/ducklake/write/joiner.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "format/memory/memory.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/read_rows.h"
#include "sources/ducklake/write/removal.h"

namespace skipstone::ducklake {
namespace {

class Joiner {
 public:
  Joiner(TableWrite& write, const std::shared_ptr<const table::TableSchema>& schema,
         const std::string& folder, const std::vector<JoinPart>& parts)
      : write_(write), schema_(schema), folder_(folder), parts_(parts) {}

  Status WriteLive(std::vector<NewDataFile>& out) {
    // Ids need no column where the catalog can give them.
    int64_t next_id = parts_[0].file.first_row_id;
    const int64_t snapshot = parts_[0].file.snapshot_id;
    bool counts_up = write_.table().sort_keys.empty();
    bool one_snapshot = true;
    for (const JoinPart& part : parts_) {
      counts_up &=
          part.dead.empty() && !part.ids.embeds_row_ids && part.file.first_row_id == next_id;
      one_snapshot &= !part.ids.embeds_snapshot_ids && part.file.snapshot_id == snapshot;
      next_id = part.file.first_row_id + part.file.num_rows;
    }
    std::vector<table::MetaColumn> embedded;
    if (!counts_up) embedded.push_back(table::MetaColumn::kRowId);
    if (!one_snapshot) embedded.push_back(table::MetaColumn::kSnapshotId);
    const size_t first = out.size();
    ARROW_RETURN_NOT_OK(Copy(&JoinPart::live, embedded, /*sorts=*/!counts_up, out));
    next_id = parts_[0].file.first_row_id;
    for (NewDataFile& file : std::span(out).subspan(first)) {
      if (one_snapshot) file.snapshots = {snapshot, snapshot};
      if (counts_up) file.first_row_id = std::exchange(next_id, next_id + file.file.rows);
    }
    return Status::OK();
  }

  Status WriteDead(std::vector<NewDataFile>& out) {
    const size_t first = out.size();
    ARROW_RETURN_NOT_OK(Copy(&JoinPart::dead,
                             {table::MetaColumn::kRowId, table::MetaColumn::kSnapshotId},
                             /*sorts=*/false, out));
    std::vector<int64_t> all;
    for (const JoinPart& part : parts_)
      all.insert(all.end(), part.deaths.begin(), part.deaths.end());
    std::span<const int64_t> rest = all;
    for (NewDataFile& file : std::span(out).subspan(first)) {
      ARROW_RETURN_NOT_OK(write_.operation().Poll());
      const auto deaths = rest.first(file.file.rows);
      rest = rest.subspan(file.file.rows);
      ChangeEvents events;
      for (int64_t position = 0; position < file.file.rows; ++position) {
        events.Add(position, deaths[position]);
      }
      ARROW_RETURN_NOT_OK(DateDeaths(write_, events, file));
    }
    return Status::OK();
  }

 private:
  Status Copy(prune::RowSelection JoinPart::* rows, const std::vector<table::MetaColumn>& embedded,
              bool sorts, std::vector<NewDataFile>& out) {
    ARROW_ASSIGN_OR_RAISE(const auto query,
                          plan::Query::Make(schema_, AllColumnsAnd(*schema_, embedded)));
    const TableDefinition& table = write_.table();
    TableDefinition form = {.columns = schema_->columns(),
                            .layout = table.layout,
                            .target_file_bytes = table.target_file_bytes};
    for (const table::MetaColumn meta : embedded) {
      form.columns.push_back(EmbeddedColumn(
          meta == table::MetaColumn::kRowId ? table::kRowIdFieldId : table::kSnapshotIdFieldId));
    }
    if (sorts) {
      form.sort_keys = table.sort_keys;
      form.sort_keys.push_back({EmbeddedColumn(table::kRowIdFieldId).field->name()});
    }
    DataWriter writer(write_, std::move(form), folder_);
    for (const JoinPart& part : parts_) {
      ARROW_RETURN_NOT_OK(
          ReadPositions(*query, part.file, part.*rows, write_.operation(),
                        [&](const auto& columns, const Rows&) { return writer.Add(columns); }));
    }
    return writer.Finish(out);
  }

  TableWrite& write_;
  const std::shared_ptr<const table::TableSchema>& schema_;
  const std::string& folder_;
  const std::vector<JoinPart>& parts_;
};

}  // namespace

Status JoinParts(TableWrite& write, const FileKind& kind,
                 const std::shared_ptr<const table::TableSchema>& schema, const std::string& folder,
                 std::vector<JoinPart> parts, std::vector<NewDataFile>& out) {
  std::ranges::stable_sort(parts, {}, [](const JoinPart& part) {
    return part.ids.ranges.empty() ? part.file.first_row_id : part.ids.ranges[0].first;
  });
  const size_t first = out.size();
  Joiner joiner(write, schema, folder, parts);
  ARROW_RETURN_NOT_OK(joiner.WriteLive(out));
  ARROW_RETURN_NOT_OK(joiner.WriteDead(out));
  int64_t lost = 0;
  for (const JoinPart& part : parts) {
    lost += memory::RowsOf(*part.file.format) ? part.live.num_rows() + part.dead.num_rows()
                                              : part.file.num_rows;
  }
  for (NewDataFile& file : std::span(out).subspan(first)) {
    file.partition_id = kind.partition_id;
    file.partition_values = kind.partition_values;
    lost -= file.file.rows;
  }
  if (lost == 0) return Status::OK();
  return Corrupt(parts[0].file.identity.path, ": compacting it would lose ", lost, " rows");
}

}  // namespace skipstone::ducklake
