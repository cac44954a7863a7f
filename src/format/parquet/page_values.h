// Decoding chosen values of one page.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/needle.h"
#include "format/parquet/delta.h"
#include "format/parquet/delta_strings.h"
#include "format/parquet/hybrid.h"
#include "format/parquet/page_body.h"
#include "format/value_buffer.h"

namespace parquet {
class ColumnDescriptor;
}

namespace skipstone::parquet {

// Positions count the page's values that are not null, and ascend from call to call.
// Pages are read in place, but for floats in a newer encoding than byte stream split: libparquet
// turns those into PLAIN first.
class PageValues {
 public:
  explicit PageValues(const ::parquet::ColumnDescriptor& column);

  // The page has `count` values, from offset `start` of `body` on. `body` must outlive the reads.
  void Reset(PageBody& body, int64_t start, int64_t encoding, int64_t count);

  bool holds_codes() const;
  bool is_plain() const;
  bool needs_libparquet() const;

  // REQUIRES for these three: the positions are below the count, and there is at least one.
  // REQUIRES: !holds_codes()
  Status Append(const Rows& positions, format::ValueBuffer& out);
  // Appends only strings that may contain `needle`, and sets `found` to their indices in
  // `positions`. REQUIRES: is_plain(), and the values are strings.
  Status AppendContaining(const Rows& positions, const Needle& needle, format::ValueBuffer& out,
                          std::vector<uint32_t>& found);
  // REQUIRES: holds_codes(), and `out` has room for 8 more than asked.
  Status ReadCodes(const Rows& positions, int64_t dictionary_size, uint32_t* out);

 private:
  Status Transcode();
  // Makes the body ready up to the end of the string whose length is at `offset`, and for about
  // `strings` more. Returns the end of the first.
  Result<int64_t> NeedStrings(int64_t offset, int64_t strings);
  // All of the values' bytes.
  Result<std::span<const uint8_t>> Whole();
  Status AppendPlain(const Rows& positions, format::ValueBuffer& out);
  Status AppendSplit(const Rows& positions, format::ValueBuffer& out);
  Status AppendDeltaStrings(const Rows& positions, format::ValueBuffer& out);
  Status AppendRuns(const Rows& positions, format::ValueBuffer& out);
  Status AppendDeltas(const Rows& positions, format::ValueBuffer& out);
  Status AppendBits(const Rows& positions, format::ValueBuffer& out);
  Status AppendStrings(const Rows& positions, format::ValueBuffer& out);

  const ::parquet::ColumnDescriptor& column_;
  int width_;
  PageBody* body_ = nullptr;
  int64_t start_ = 0;
  int64_t encoding_ = 0;
  int64_t count_ = 0;

  bool started_ = false;
  HybridReader codes_;
  DeltaReader deltas_;
  DeltaStrings delta_strings_;
  PageBody transcoded_;
  // The next string, and the offset of its length in the body.
  int64_t string_index_ = 0;
  int64_t string_offset_ = 0;
};

}  // namespace skipstone::parquet
