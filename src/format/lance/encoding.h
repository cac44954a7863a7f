// How the values in a buffer are compressed, from version 2.1 on.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "format/lance/byte_source.h"
#include "format/lance/fsst.h"
#include "format/lance/protobuf.h"
#include "format/lance/schema.h"

namespace skipstone::lance {

// A CompressiveEncoding, with its tree of messages laid flat.
struct Encoding {
  enum class Kind : uint8_t {
    kFlat,
    kVariable,
    kInlinePacked,  // The buffer starts with the packed width.
    kPacked,
    kRuns,
    kByteStreamSplit,
    kNullItems,  // Fixed-size lists in which every item is null. They take no bits.
  };
  struct FixedSizeList {
    int64_t items = 0;  // In one value, with the lists around this one.
    bool has_validity = false;
  };

  // An encoding that we do not know is refused by name.
  static Result<Encoding> Parse(const Message& message);

  int64_t items_per_value() const { return lists.empty() ? 1 : lists.back().items; }
  // An error unless this holds the leaf's values.
  Status CheckHolds(const Leaf& leaf) const;
  // An error unless this holds plain integers of `least_bits` to `most_bits` bits.
  Status CheckHoldsIntegers(int least_bits, int most_bits) const;

  Kind kind = Kind::kFlat;
  int bits = 0;                      // Of an item, or for kVariable of an offset.
  int packed_bits = 0;               // For kPacked. For kRuns, the bits of a run's length.
  Codec codec = Codec::kNone;        // Of the first buffer.
  std::shared_ptr<const Fsst> fsst;  // May be set for kVariable.
  std::vector<FixedSizeList> lists;  // Outermost first.
};

// The error for an encoding or layout that we do not read.
Status Unsupported(std::string_view what);

}  // namespace skipstone::lance
