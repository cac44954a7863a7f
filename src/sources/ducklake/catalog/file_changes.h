// The catalog rows that add and remove a table's rows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/parquet/leaf_summary.h"
#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/catalog/row_id_record.h"
#include "sources/ducklake/catalog/table_definition.h"

namespace skipstone::ducklake {

struct StoredFile {
  std::string path;  // Absolute, or else below the table's folder.
  int64_t rows = 0;
  int64_t bytes = 0;
  int64_t footer_bytes = 0;
};

struct LeafStatistics {
  std::shared_ptr<arrow::DataType> type;
  parquet::LeafSummary summary;
};
using StatisticsByField = std::map<int32_t, LeafStatistics>;

// A row of ducklake_name_mapping. Its own number is its place in the list.
struct MappingEntry {
  std::string source_name;
  int32_t field_id = -1;
  int64_t parent = -1;
  bool is_partition = false;

  auto operator<=>(const MappingEntry&) const = default;
};

using PartitionValueList = std::vector<std::optional<std::string>>;

struct NewDeleteFile {
  StoredFile file;
  std::optional<Interval> snapshots;  // Those that its entries carry, if they do.
};

struct NewDataFile {
  StoredFile file;
  StatisticsByField statistics;
  PartitionValueList partition_values;
  RowIdRecord ids;
  std::vector<MappingEntry> mapping;  // Only for a registered file.
  // The id of a listed file of which this is a second name. It gets that one's statistics and
  // partition, and its rows keep their ids.
  int64_t same_as = -1;

  // The rest is for a compaction, whose files take the place of others in the past too.
  int64_t partition_id = -1;
  int64_t first_row_id = -1;  // Unless it embeds them. Also with `same_as`.
  Interval snapshots;         // Of its rows.
  std::optional<int64_t> end_snapshot;
  std::optional<NewDeleteFile> deletes;

  bool gets_row_ids() const { return !ids.embeds_row_ids && same_as < 0; }
};

// What a commit does to the rows of one table. Files that exist already are indices into a
// FileList.
struct RowChanges {
  // Those that embed no row ids get new ones, in this order.
  std::vector<NewDataFile> added;
  // Each holds all the file's deleted positions but those that stay inlined, and ends its
  // predecessor.
  std::map<int64_t, NewDeleteFile> deletes;
  std::vector<int64_t> ended_files;
  // For some files among those two: every earlier deletion with its snapshot. It takes the place of
  // the file's inlined deletes and of all its earlier delete files.
  std::map<int64_t, NewDeleteFile> past_deletes;
  std::map<int64_t, std::vector<int64_t>> ended_inlined_ids;
  // With any of these it is a compaction: `added` holds every version of every row of theirs, and
  // they leave the catalog.
  std::vector<int64_t> replaced_files;
  // Likewise for these tables' rows, up to the FileList's snapshot.
  std::vector<InlinedTable> flushed_inlined;
  // For a file that a compaction leaves: as `past_deletes`, with nothing to follow it.
  std::map<int64_t, NewDeleteFile> flushed_deletes;

  bool removes_rows() const {
    return !deletes.empty() || !ended_files.empty() || !ended_inlined_ids.empty();
  }
  bool compacts() const {
    return !replaced_files.empty() || !flushed_inlined.empty() || !flushed_deletes.empty();
  }
  bool empty() const { return added.empty() && !removes_rows() && !compacts(); }
};

// Returns the first new row id. `files` may be null if the changes only add rows.
Result<int64_t> ApplyChanges(sql::Transaction& transaction, NewSnapshot& snapshot,
                             const Catalog& catalog, const TableDefinition& table,
                             const FileList* files, const RowChanges& changes);

}  // namespace skipstone::ducklake
