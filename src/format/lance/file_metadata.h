// The end of a Lance file: its version, and where the pages of each column are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "format/lance/page.h"

namespace skipstone::lance {

// Counts footers and pages only if it counts as opened, which an index's file does not.
class LanceFile : public io::InputFile {
 public:
  LanceFile(io::FileIdentity identity, Operation& operation, std::optional<runtime::Counter> opened)
      : InputFile(std::move(identity), operation, opened), counts_(opened.has_value()) {}

  void Count(runtime::Counter counter) const {
    if (counts_) operation().Count(counter);
  }

 private:
  bool counts_;
};

// Immutable.
struct ColumnPages {
  int64_t num_rows() const { return pages.empty() ? 0 : pages.back().end_row(); }
  // REQUIRES: row < num_rows()
  size_t PageOf(int64_t row) const;

  int index = 0;
  int minor_version = 0;
  std::vector<PageInfo> pages;  // None is empty. They point into `message`.
  std::string message;
  int64_t memory_bytes = 0;
};

// Immutable. Errors do not name the file.
class FileMetadata {
 public:
  // From the context's cache, if it is there.
  static Result<std::shared_ptr<const FileMetadata>> Read(LanceFile& file);

  // The same for one column, for which a warm call does not need the rest.
  static Result<std::shared_ptr<const ColumnPages>> ReadColumn(LanceFile& file, int64_t index);

  // The file's version is 2.0, 2.1 or 2.2.
  int minor_version() const { return minor_version_; }
  // The FileDescriptor message: the file's schema and its number of rows.
  Result<std::string> Descriptor(io::InputFile& file) const;

  int64_t memory_bytes = 0;

 private:
  Status ReadFooter(io::InputFile& file);
  Result<std::shared_ptr<const ColumnPages>> ParseColumn(int64_t index, io::InputFile& file) const;
  Result<std::string> BytesAt(io::ByteRange range, io::InputFile& file) const;
  // The bytes that an entry of a table of positions and sizes points at.
  Result<std::string> Entry(int64_t table, int64_t index, io::InputFile& file) const;

  int minor_version_ = 0;
  int64_t num_columns_ = 0;
  int64_t column_table_ = 0;
  int64_t buffer_table_ = 0;
  std::string tail_;  // The last bytes of the file. They hold all of this, unless it is large.
};

}  // namespace skipstone::lance
