// Decoding chosen rows of one column of one row group.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/rows.h"
#include "format/parquet/footer.h"
#include "io/range_reader.h"
#include "skipstone/decoder.h"
#include "types/arrays.h"

namespace skipstone::parquet {

enum class Form : uint8_t {
  kPlain,    // The field's `decoded_type`.
  kEncoded,  // That, or int32 codes into a dictionary if that is how the rows are stored.
};

// Rows count from the start of the row group. Not thread-safe, but the readers of different columns
// may run at once. Errors do not name the file.
class ColumnReader {
 public:
  virtual ~ColumnReader() = default;

  // Adds the ranges of the file that reading `rows` is going to ask the RangeReader for.
  virtual Status AddRanges(const Rows& /*rows*/, std::vector<io::ByteRange>& /*ranges*/) {
    return Status::OK();
  }
  // About how large a decoded row is, for sizing batches.
  virtual Result<int64_t> BytesPerRow() = 0;
  // REQUIRES: `rows` is not empty, and all of it comes after every row read before.
  virtual Result<ArrayPtr> Read(const Rows& rows, Form form) = 0;
  // If the file says that all of the column is codes into one dictionary: that one. Otherwise null.
  virtual Result<ArrayPtr> CompleteDictionary() { return nullptr; }
};

// Which of a row group's rows are going to be read.
enum class Reach : uint8_t {
  kAll,
  kFiltered,  // Most are still candidates.
  kFew,       // A small part that is known in advance, as in a take.
};

// REQUIRES: the footer and the range reader outlive whatever is made from this.
struct RowGroupInput {
  const Footer& footer;
  int row_group;
  io::RangeReader& ranges;
  Reach reach;
};

// A reader for `field`, which is top-level or reached through structs. It is null wherever a struct
// around it is.
Result<std::unique_ptr<ColumnReader>> MakeColumnReader(const RowGroupInput& input,
                                                       const FileField& field, Decoder decoder);

}  // namespace skipstone::parquet
