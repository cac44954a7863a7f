// The ways in which a source hides rows of a file. A row is live unless a mask hides it.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "format/file_reader.h"
#include "io/file.h"
#include "table/table_schema.h"

namespace skipstone::table {

// The field ids of the columns of a DeleteFile::Encoding::kRowsOfFiles.
inline constexpr int32_t kDeletedPathFieldId = 2147483546;
inline constexpr int32_t kDeletedPositionFieldId = 2147483545;

// Hides positions that the source itself lists.
struct DeletedPositions {
  std::vector<int64_t> positions;  // Strictly ascending.
};

// Hides the positions that another file lists.
struct DeleteFile {
  enum class Encoding : uint8_t {
    kRows,         // A row for each, in `format`: the data file's path, the position, and maybe the
                   // snapshot.
    kPuffin,       // A deletion vector, bare or in a Puffin container.
    kArrow,        // An Arrow IPC file with one column of positions, in any order.
    kRoaring,      // A portable 32-bit Roaring bitmap.
    kVector,       // One deletion vector at `part`, among others.
    kRowsOfFiles,  // A row for each, in `format` and in any order: a path and a position. Only the
                   // rows with `data_path` count.
  };

  // A cache key for what it says of a data file with so many rows.
  std::string Key(int64_t data_rows) const;

  io::FileIdentity identity;
  Encoding encoding = Encoding::kRows;
  // An entry that carries a snapshot id counts only if that is at most this.
  int64_t last_snapshot = std::numeric_limits<int64_t>::max();
  format::FormatPtr format;  // Set only for the encodings with rows.
  io::ByteRange part;
  int64_t count = -1;  // How many rows it hides. -1: unknown.
  std::string data_path;
};

// A file of deleted keys. The masks of many data files share it.
struct KeyFile {
  KeyFile(io::FileIdentity file, int64_t written);

  io::FileIdentity identity;
  int64_t sequence;  // When it was written.
  uint64_t digest;   // Of those two.
};

// Hides the rows that equal a row of one of `files` in all the leaves of `keys`. Null equals null,
// NaN equals NaN, and the two zeros differ.
struct EqualityDeletes {
  std::shared_ptr<const TableSchema> keys;  // Serves the data file and the delete files alike.
  std::vector<std::shared_ptr<const KeyFile>> files;
  format::FormatPtr format;
  // Masks of one scope pool their keys. So any file of any of them must apply to each of their data
  // files that has a lower sequence.
  std::string scope;
  int64_t sequence = 0;  // Of the data file.
};

// Hides the rows whose snapshot id lies outside it. Both ends are inside.
struct SnapshotWindow {
  int64_t first = 0;
  int64_t last = 0;
};

using RowMask = std::variant<DeletedPositions, DeleteFile, SnapshotWindow, EqualityDeletes>;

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
