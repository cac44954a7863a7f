// A data file made ready for one query: its footer, its row groups and the columns' sources.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "format/parquet/footer.h"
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

  OpenedFile(std::shared_ptr<const DataFile> file, Operation& operation);

  const std::shared_ptr<const DataFile>& file() const { return file_; }
  const std::string& path() const { return file_->identity.path; }
  io::InputFile& input() const { return input_; }
  // Null for inlined rows, which count as one row group.
  const parquet::Footer* footer() const { return footer_.get(); }
  std::span<const parquet::RowGroup> row_groups() const;
  // Parallel to the columns that it was opened with.
  const std::vector<ColumnSource>& sources() const { return sources_; }
  // One zone per row group, from statistics or constants. Null if nothing is known.
  Result<std::shared_ptr<const prune::Evidence>> GroupEvidence(size_t column, int first_group,
                                                               int num_groups) const;

 private:
  std::shared_ptr<const DataFile> file_;
  mutable io::InputFile input_;
  std::shared_ptr<const parquet::Footer> footer_;
  parquet::RowGroup inlined_;
  std::vector<ColumnSource> sources_;
};

// The footer of `file`, checked against what the table knows of it. REQUIRES: !file.inlined
Result<std::shared_ptr<const parquet::Footer>> ReadFooter(const DataFile& file,
                                                          io::InputFile& input);

}  // namespace skipstone::table
