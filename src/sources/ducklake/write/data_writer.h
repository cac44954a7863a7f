// Turning a stream of rows into a table's files.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "format/parquet/file_splicer.h"
#include "format/parquet/page_source.h"
#include "sources/ducklake/write/partitioning.h"
#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

// The column in which a file embeds kRowIdFieldId or kSnapshotIdFieldId.
table::Column EmbeddedColumn(int32_t field_id);
// `table` with a last column for the row ids.
TableDefinition WithRowIds(TableDefinition table);

// Adds the summaries of the leaves of `column`.
void AddStatistics(const table::Column& column, std::span<const parquet::Leaf> leaves,
                   StatisticsByField& out);

// Holds rows until they fill a share of the memory budget. Each such run is partitioned and sorted,
// encoded on all threads, and added to the files of its partitions as row groups. An unfinished
// file costs only its footer, so the number of partitions does not matter.
class DataWriter {
 public:
  // `form` has the files' columns, embedded ones included, and their partition keys, order, layout
  // and size, where INT64_MAX means one file. Their names start with `folder`.
  // REQUIRES: `write` outlives this.
  DataWriter(TableWrite& write, TableDefinition form, std::string folder = {},
             std::string_view suffix = {});

  // For a write that keeps two writers at once.
  void HalveRuns() { most_run_bytes_ /= 2; }
  // One array for each column, of its type.
  Status Add(const arrow::ArrayDataVector& columns);
  // One column of a row group: pages to copy, or else values.
  struct GroupColumn {
    std::optional<parquet::CopiedColumn> copied;
    arrow::ArrayDataVector values;
  };
  // Writes a row group as it is given. REQUIRES: Add() is never called.
  Status AddGroup(const Partition& partition, int64_t rows, std::vector<GroupColumn> columns);
  // That of the files, as parquet::EncodeSchema() gives it.
  Result<std::shared_ptr<arrow::Buffer>> EncodedSchema();
  // Adds the files to `out`. Without partitions or an order they hold the rows as they came. The
  // statistics of embedded columns are left out, and those of snapshot ids set `snapshots`.
  Status Finish(std::vector<NewDataFile>& out);

 private:
  struct OpenFile {
    parquet::FileSplicer splicer;
    NewDataFile file;
    std::set<int32_t>
        unsummarized;  // The leaves with copied pages about which too little is known.
  };
  struct Group;

  Status WriteRun();
  Result<std::vector<Group>> CutRun(Arrangement& arrangement, arrow::ArrayDataVector& joined);
  Status Encode(Group& group, size_t column, const ArrayPtr& order, const ArrayPtr& joined,
                std::mutex& huge_turn) const;
  Status Store(Group& group);
  static void AddCopiedStatistics(const table::Column& column, const parquet::CopiedColumn& copied,
                                  OpenFile& open);
  Status Close(OpenFile& open);

  TableWrite& write_;
  TableDefinition form_;
  std::string folder_;
  std::string suffix_;
  arrow::FieldVector fields_;  // With field ids.
  bool rearranges_;
  int64_t most_run_bytes_;
  std::shared_ptr<arrow::Buffer> encoded_schema_;

  std::vector<arrow::ArrayDataVector> run_;  // By column.
  int64_t run_rows_ = 0;
  runtime::Reservation run_bytes_;
  std::map<PartitionValueList, OpenFile> open_;
  std::vector<NewDataFile> finished_;
};

}  // namespace skipstone::ducklake
