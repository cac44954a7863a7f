// The files and inlined rows of a table, as its catalog rows describe them.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/operation.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/catalog/table_rows.h"
#include "sources/ducklake/read/encryption_keys.h"
#include "sources/ducklake/read/file_origins.h"
#include "sources/ducklake/read/name_mapping.h"
#include "table/data_file.h"
#include "table/table_schema.h"

namespace skipstone::ducklake {

// What another table of the catalog says about the files of a list.
struct FileFacts {
  sql::SqlRows rows;
  std::vector<int64_t> row_of_file;  // For each data file: its only row, or else -1.
};

// `rows` has a column for each of the table's, of its type, then the row ids and the snapshot ids.
format::FormatPtr InlinedFormat(std::shared_ptr<arrow::RecordBatch> rows);

// Numbers the data files in the order of their ids, then the inlined tables. Immutable.
class FileList {
 public:
  // `columns` stand in for those that the table has at the end of the window.
  static Result<FileList> Make(TableRows rows,
                               std::optional<std::vector<table::Column>> columns = {});

  const TableRows& rows() const { return rows_; }
  int64_t snapshot() const { return rows_.window.last; }
  ColumnHistory history() const { return ColumnHistory(rows_.columns); }
  const std::shared_ptr<const table::TableSchema>& schema() const { return schema_; }

  int64_t size() const { return num_data_files() + std::ssize(inlined_); }
  int64_t num_data_files() const { return rows_.files.size(); }
  bool has_encrypted_files() const { return keys_ != nullptr; }
  bool is_inlined(int64_t file) const { return file >= num_data_files(); }
  std::string path(int64_t file) const;
  io::FileIdentity identity(int64_t file) const;
  // The snapshots that the catalog gives to the file's rows.
  Interval snapshots(int64_t file) const;
  // The file as stored: no row of it is hidden.
  Result<table::DataFile> Stored(int64_t file) const;
  // The file as snapshot() sees it. REQUIRES: the window is that one snapshot.
  Result<table::DataFile> Visible(int64_t file) const;

  // These require a data file.
  int64_t Int(int64_t file, int column) const { return rows_.files.Int(file, column); }
  // Null unless the file was written elsewhere and then added.
  const NameMapping* mapping(int64_t file) const;
  // The position that a row of TableRows::inlined_deletes, which is about `file`, deletes.
  Result<int64_t> InlinedDelete(int64_t file, int64_t row) const;
  // This requires an inlined table.
  const sql::SqlRows& inlined_rows(int64_t file) const {
    return rows_.inlined[file - num_data_files()].rows;
  }

  // From a row of TableRows::delete_files.
  table::DeleteFile delete_file(int64_t row) const;

  // The data file with this id, path and size, or -1: an id alone can come back for another file.
  int64_t Find(int64_t id, std::string_view stored_path, int64_t bytes, int64_t guess = 0) const;

  // Selects `columns` from `rest`, in which `f` has a file's data_file_id, path and
  // file_size_bytes. The catalog may have changed since this list was read, so any file may lack
  // its row. If it cannot be read at all, that is a warning and the result is empty.
  // With `optional_table`, a catalog that lacks that table gives no rows.
  Result<std::optional<FileFacts>> LoadFacts(std::vector<sql::SqlColumn> columns,
                                             std::string_view rest,
                                             const std::vector<SqlValue>& params,
                                             Operation& operation,
                                             const std::string& optional_table = {}) const;

 private:
  Status CheckFiles() const;
  io::FileIdentity IdentityIn(const sql::SqlRows& files, int64_t row, int id_column) const;
  format::FormatPtr ParquetIn(const sql::SqlRows& files, int64_t row, int id_column) const;

  TableRows rows_;
  FileOrigins origins_;
  std::shared_ptr<const TableKeys> keys_;
  std::shared_ptr<const table::TableSchema> schema_;
  std::shared_ptr<const table::HeldColumns> held_columns_;
  std::map<int64_t, NameMapping> mappings_;
  std::vector<std::shared_ptr<arrow::RecordBatch>> inlined_;
};

}  // namespace skipstone::ducklake
