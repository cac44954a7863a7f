// Giving rows new values in some columns. A row lives in one file, so its other columns move with
// it. Where all of a row group changes, their pages are copied and not decoded. Where most of it
// does, those of vectors and large values still are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/rows.h"
#include "format/parquet/page_source.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/read_rows.h"

namespace skipstone::ducklake {

// It writes the new versions, which keep their ids. Removing the old ones is the caller's job.
class ColumnRewriter {
 public:
  // `replaced` has an entry for each column of write.table(). The others must be in `files`.
  // REQUIRES: `files` and `write` outlive this.
  ColumnRewriter(const FileList& files, std::vector<bool> replaced, TableWrite& write);

  // `columns` has an entry for each of the table's, and only the replaced ones count. A row group
  // is copied if its rows come in order, with no others between them.
  Status Add(int64_t file, const Rows& positions, const arrow::ArrayDataVector& columns);
  Status Finish(std::vector<NewDataFile>& out);

  // For a write that keeps another writer beside this.
  void HalveRuns() { decoded_.HalveRuns(); }

 private:
  Status Open(int64_t file);
  Status CloseFile();
  bool StaysArranged(int64_t file) const;
  Status Hold(const Rows& positions, const arrow::ArrayDataVector& columns, int64_t first);
  Status WriteHeld();
  Status DecodeHeld();
  // Visits the rows with an entry for each column of form_, which is null unless it is `wanted`.
  Status Read(const std::vector<bool>& wanted, const prune::RowSelection& rows,
              const RowVisitor& visit);

  const FileList& files_;
  TableWrite& write_;
  TableDefinition form_;  // With the row ids last.
  std::vector<bool> kept_;
  int64_t most_held_bytes_;
  DataWriter decoded_;
  std::vector<NewDataFile> copied_files_;
  std::shared_ptr<const plan::Query> query_;  // The last one, which reads `queried_`.
  std::vector<bool> queried_;

  // About the file that the last rows were of.
  int64_t file_ = -1;
  table::DataFile data_;
  std::unique_ptr<parquet::PageSource> source_;  // Null if nothing can be copied.
  std::optional<DataWriter> copies_;
  Partition partition_;

  // Rows that are yet to be written. If there is a source, they are of one row group.
  prune::RowSelection held_rows_;
  int held_group_ = -1;                       // In the source, if there is one.
  std::vector<arrow::ArrayDataVector> held_;  // By column.
  runtime::Reservation held_bytes_;
};

}  // namespace skipstone::ducklake
