// A data file made ready for one query: its reader, and the columns' sources.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "format/file_reader.h"
#include "runtime/operation.h"
#include "table/column_source.h"
#include "table/data_file.h"

namespace skipstone::table {

// Threads may share it. The descriptor opens at the first read and closes with this object.
class OpenedFile {
 public:
  // Errors name the file. REQUIRES: `table` and `operation` outlive the result.
  static Result<std::unique_ptr<OpenedFile>> Open(const TableSchema& table,
                                                  std::shared_ptr<const DataFile> file,
                                                  std::span<const filter::ColumnPath> columns,
                                                  Operation& operation);

  OpenedFile(std::shared_ptr<const DataFile> file, std::unique_ptr<format::FileReader> reader)
      : file_(std::move(file)), reader_(std::move(reader)) {}

  const std::shared_ptr<const DataFile>& file() const { return file_; }
  const std::string& path() const { return file_->identity.path; }
  const format::FileReader& reader() const { return *reader_; }
  Operation& operation() const { return reader_->operation(); }
  std::span<const format::RowGroup> row_groups() const { return reader_->groups(); }
  // Parallel to the columns that it was opened with.
  const std::vector<ColumnSource>& sources() const { return sources_; }
  // One zone per row group, from statistics or constants. Null if nothing is known.
  Result<std::shared_ptr<const prune::Evidence>> GroupEvidence(size_t column, int first_group,
                                                               int num_groups) const;

 private:
  std::shared_ptr<const DataFile> file_;
  std::unique_ptr<format::FileReader> reader_;
  std::vector<ColumnSource> sources_;
};

// A reader for `file`, checked against what the table knows of it. Errors name the file.
// REQUIRES: `file` and `operation` outlive the result.
Result<std::unique_ptr<format::FileReader>> OpenReader(const DataFile& file, Operation& operation);

}  // namespace skipstone::table
