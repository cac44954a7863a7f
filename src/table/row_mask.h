// The ways in which a source hides rows of a file. A row is live unless a mask hides it.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <variant>
#include <vector>

#include "format/file_reader.h"
#include "io/file.h"

namespace skipstone::table {

// Hides positions that the source itself lists.
struct DeletedPositions {
  std::vector<int64_t> positions;  // Strictly ascending.
};

// Hides the positions that another file lists.
struct DeleteFile {
  enum class Encoding : uint8_t {
    kRows,     // A row for each, in `format`: the data file's path, the position, and maybe the
               // snapshot.
    kPuffin,   // A deletion vector, bare or in a Puffin container.
    kArrow,    // An Arrow IPC file with one column of positions, in any order.
    kRoaring,  // A portable 32-bit Roaring bitmap.
  };

  io::FileIdentity identity;
  Encoding encoding = Encoding::kRows;
  // An entry that carries a snapshot id counts only if that is at most this.
  int64_t last_snapshot = std::numeric_limits<int64_t>::max();
  format::FormatPtr format;  // Set only for kRows.
};

// Hides the rows whose snapshot id lies outside it. Both ends are inside.
struct SnapshotWindow {
  int64_t first = 0;
  int64_t last = 0;
};

using RowMask = std::variant<DeletedPositions, DeleteFile, SnapshotWindow>;

// Those of `masks` that are of one kind.
template <typename Kind>
std::vector<const Kind*> MasksOf(std::span<const RowMask> masks) {
  std::vector<const Kind*> found;
  for (const RowMask& mask : masks) {
    if (const Kind* const one = std::get_if<Kind>(&mask)) found.push_back(one);
  }
  return found;
}

void WriteMask(const RowMask& mask, io::WireWriter& out);
RowMask ReadMask(io::WireReader& in, format::ReadFormat read_format);

}  // namespace skipstone::table
