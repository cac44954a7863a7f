// A Lance fragment as a file format: one or more files with the same rows and different columns.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "format/file_reader.h"
#include "format/lance/schema.h"

namespace skipstone::lance {

struct FragmentFile {
  io::FileIdentity identity;  // Its size must be known.
  // As in the manifest: field_ids[i] is stored in the column columns[i], unless either is negative.
  std::vector<int64_t> field_ids;
  std::vector<int64_t> columns;
};

// Opening it reads nothing, and a file is opened only for its own columns. A field that no file has
// is null. The identity that Open() is given is only a name.
class Fragment final : public format::FileFormat {
 public:
  // `num_rows` counts deleted rows too.
  static Result<std::shared_ptr<const Fragment>> Make(std::shared_ptr<const Schema> schema,
                                                      int64_t num_rows,
                                                      std::vector<FragmentFile> files);
  // A file by itself, such as an index's, with the schema and the rows that it says it has.
  // `counter` is as in OpenOptions. Errors name the file.
  static Result<std::shared_ptr<const Fragment>> OfFile(const io::FileIdentity& file,
                                                        std::optional<runtime::Counter> counter,
                                                        Operation& operation);

  const Schema& schema() const { return static_cast<const Schema&>(*schema_); }
  int64_t num_rows() const { return num_rows_; }
  const std::vector<FragmentFile>& files() const { return files_; }

  Result<std::unique_ptr<format::FileReader>> Open(const io::FileIdentity& file,
                                                   const format::OpenOptions& options,
                                                   Operation& operation) const override;
  void Write(io::WireWriter& out) const override;

 private:
  class Reader;

  std::shared_ptr<const format::FileSchema> schema_;
  int64_t num_rows_ = 0;
  std::vector<FragmentFile> files_;
  std::vector<format::RowGroup> groups_;
};

format::FormatPtr ReadFormat(io::WireReader& in);

}  // namespace skipstone::lance
