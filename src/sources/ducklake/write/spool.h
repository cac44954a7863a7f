// Rows that are set aside in numbered bins: in memory while they fit, and else in a temporary file.
#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/operation.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

// A bin gives its rows back in the order in which they came, in chunks. The file has no name, so it
// goes when the process does.
class Spool {
 public:
  // It holds about one `parts`-th of the budget, and no chunk is larger. REQUIRES: `operation`
  // outlives this.
  Spool(Operation& operation, int64_t parts);

  // `bins` has each row's. Empty: all go to bin 0. Thread-safe.
  // REQUIRES: every call has the same types, and either all or none give bins.
  Status Add(const arrow::ArrayDataVector& columns, const std::vector<uint32_t>& bins = {});
  // Ends the adding.
  Status Seal();

  // Of all that was added.
  int64_t bytes() const { return bytes_; }
  // The number of rows in each of the bin's chunks.
  std::vector<int64_t> ChunkRows(uint32_t bin) const;
  // Calls `visit` with each of the bin's chunks.
  Status Read(uint32_t bin,
              const std::function<Status(const arrow::ArrayDataVector&)>& visit) const;

 private:
  struct Chunk {
    int64_t rows = 0;
    int64_t offset = 0;
    int64_t bytes = 0;
    arrow::ArrayDataVector held;  // Empty if it is in the file.
  };

  Status Cut(bool to_file);
  Status Store(Chunk& chunk);
  Result<arrow::ArrayDataVector> Load(const Chunk& chunk) const;

  Operation& operation_;
  int64_t most_bytes_;
  std::mutex mutex_;
  int64_t bytes_ = 0;
  std::vector<arrow::ArrayDataVector> pieces_;  // By column.
  std::vector<uint32_t> piece_bins_;
  runtime::Reservation charge_;
  std::vector<std::vector<Chunk>> bins_;

  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::io::OutputStream> out_;
  std::shared_ptr<arrow::io::RandomAccessFile> in_;
  int64_t file_bytes_ = 0;
};

}  // namespace skipstone::ducklake
