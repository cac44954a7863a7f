// Decoding chosen rows of the columns of one row group.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/error.h"
#include "base/rows.h"
#include "format/file_schema.h"
#include "types/arrays.h"
#include "types/domain.h"

namespace skipstone {
class Needle;
}

namespace skipstone::format {

enum class Form : uint8_t {
  kPlain,    // The field's `decoded_type`.
  kEncoded,  // That, or int32 codes into a dictionary if that is how the rows are stored. A filter
             // is then computed once for each entry, for as long as the dictionary is one object.
  kNarrow,   // Either, or a type that is nearer to how the values are stored: types::NarrowType().
};

// Which of a row group's rows are going to be read.
enum class Reach : uint8_t {
  kAll,
  kFiltered,  // Most are still candidates.
  kFew,       // A small part that is known in advance, as in a take.
};

// Rows count from the start of the row group. Not thread-safe, but the readers of different columns
// may run at once. Errors do not name the file.
class ColumnReader {
 public:
  virtual ~ColumnReader() = default;

  // A hint: tells its GroupInput which bytes reading `rows` takes. Called from one thread at a time
  // for all the readers of a group, and followed by GroupInput::Announce().
  virtual Status Expect(const Rows& /*rows*/) { return Status::OK(); }
  // About how large a decoded row is, for sizing batches.
  virtual Result<int64_t> BytesPerRow() = 0;
  // REQUIRES: `rows` is not empty, and all of it comes after every row read before.
  virtual Result<ArrayPtr> Read(const Rows& rows, Form form) = 0;
  // As Read() in Form::kEncoded, but it may leave out rows that are null or lack `needle`, so that
  // no strings are made for them. It clears their bytes in `kept`, which has a 1 for each row.
  // REQUIRES: the field holds strings.
  virtual Result<ArrayPtr> ReadContaining(const Rows& rows, const Needle& /*needle*/,
                                          std::span<uint8_t> /*kept*/) {
    return Read(rows, Form::kEncoded);
  }
  // The same for rows that are null or lie outside [low, high], for a format that can test integers
  // as they are stored. REQUIRES: the field is of Domain::kInteger, and TestsRange(rows).
  virtual Result<ArrayPtr> ReadBetween(const Rows& rows, types::Int128 /*low*/,
                                       types::Int128 /*high*/, std::span<uint8_t> /*kept*/) {
    return Read(rows, Form::kEncoded);
  }
  virtual bool TestsRange(const Rows& /*rows*/) { return false; }
  // If the file says that all of the column is codes into one dictionary: that one. Otherwise null.
  virtual Result<ArrayPtr> CompleteDictionary() { return nullptr; }
};

// One pass over one row group: what its column readers share, such as merged reads.
class GroupInput {
 public:
  virtual ~GroupInput() = default;

  // A reader for `field`, which is top-level or reached through structs. It is null wherever a
  // struct around it is. Thread-safe. REQUIRES: this outlives the result.
  virtual Result<std::unique_ptr<ColumnReader>> MakeReader(const FileField& field) = 0;
  // What the readers have expected since the last call is what they read next, so that ranges which
  // lie near each other can be read as one. REQUIRES: no reader is reading.
  virtual void Announce() {}
};

}  // namespace skipstone::format
