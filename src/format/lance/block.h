// Some encoded values in memory, from which any can be picked.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "format/lance/bit_packing.h"
#include "format/lance/encoding.h"
#include "format/lance/entries.h"

namespace skipstone::lance {

// Opening checks that the buffers hold the values, so afterwards their number is safe to allocate
// for. A block can be opened again, and then reuses its memory. It points into what it was opened
// with. Picks are positions of values, and must lie below count().
class Block {
 public:
  // The buffers of a mini-block's chunk.
  Status OpenChunk(const Encoding& encoding, std::span<const Bytes> buffers, int64_t count);
  // The form in one buffer, which levels and dictionaries have. `vouched` is as in size_limits.h.
  Status OpenWhole(const Encoding& encoding, Bytes buffer, int64_t count, int64_t vouched = 0);

  // For runs, the sum of their lengths, which may be more than it was opened with.
  int64_t count() const { return count_; }

  // REQUIRES: encoding.CheckHolds(out.leaf())
  Status Append(const Rows& picks, Entries& out);
  // The same without the validity of items.
  Status AppendItems(const Rows& picks, format::ValueBuffer& out);
  // These REQUIRE: encoding.CheckHoldsIntegers(). Copy() keeps the width.
  void Copy(const Rows& picks, uint8_t* out) const;
  Status CopyCodes(const Rows& picks, uint32_t* out);
  // Those of the dense `picks` whose values lie in `range`, if the values are packed and those are
  // few. Otherwise all. The result lasts until the next call.
  Rows Sift(const Rows& picks, WordRange range);

 private:
  Status Check();
  Status AppendStrings(const Rows& picks, format::ValueBuffer& out) const;
  void CopyPacked(const Rows& picks, uint8_t* out) const;

  const Encoding* encoding_ = nullptr;
  int64_t count_ = 0;
  int packed_bits_ = 0;
  Bytes data_;
  Bytes index_;                  // The offsets of strings in `data_`, or the lengths of runs.
  std::vector<Bytes> validity_;  // For each fixed-size list.
  std::array<uint32_t, 64> sifted_;
  Scratch decompressed_;
  Scratch narrow_;
  format::ValueBuffer coded_{format::ValueBuffer::kVariableWidth, 0};
};

// Appends the bits [first, first + count) as one byte each.
Status AppendBits(const uint8_t* bits, int64_t first, int64_t count, format::ValueBuffer& out);
// REQUIRES: the strings of `out` vary in width.
Status AppendString(Bytes string, format::ValueBuffer& out);
// Copies integers of `width` bytes. One that does not fit becomes the largest that does.
void ToCodes(const uint8_t* integers, int width, int64_t count, uint32_t* out);

}  // namespace skipstone::lance
