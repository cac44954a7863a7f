// A unit of reading: runs of row groups, with all that it takes to read them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "table/data_file.h"

namespace skipstone::plan {

// Neighbouring row groups of one file that have the same verdict.
struct Piece {
  std::shared_ptr<const table::DataFile> file;
  int first_group = 0;
  int num_groups = 0;  // 0: the whole file, which is only counted.
  bool matched = false;
  int64_t rows = 0;    // Live ones, before filtering.
  int64_t wanted = 0;  // At most this many are returned. Exactly, if `matched`.
  int64_t bytes = 0;
  int64_t working_bytes = 0;  // The most that one of the row groups needs.
  bool ends_file = false;     // The last piece of its file, for reporting progress.

  // These two leave out the file.
  void Write(io::WireWriter& out) const;
  static Piece Read(io::WireReader& in);
};

struct ReadTask {
  std::vector<Piece> pieces;
  int64_t bytes = 0;

  // Set only if every piece is matched.
  std::optional<int64_t> exact_rows() const;
  int64_t working_bytes() const;

  void Write(io::WireWriter& out) const;
  static ReadTask Read(io::WireReader& in, format::ReadFormat read_format);
};

}  // namespace skipstone::plan
