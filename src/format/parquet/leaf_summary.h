// What a writer learns about the values of each leaf of a column.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "types/domain.h"

namespace skipstone::parquet {

// A ValueView that owns its bytes.
using Value = std::variant<types::Int128, double, std::string>;

types::ValueView ViewOf(const Value& value);

struct LeafSummary {
  // Bounds of bytes are cut to this length, so a max that has it may be only a prefix.
  static constexpr size_t kLongestBound = 256;

  void Add(const LeafSummary& other);

  int64_t values = 0;  // Those that are not null.
  // As in Parquet, a null struct and a null or empty list count for each leaf below them.
  int64_t nulls = 0;
  int64_t plain_bytes = 0;  // Of the values, before any encoding.
  bool has_nan = false;
  // Exact, over the values other than NaN. Unset if there are none, or the type has no order.
  std::optional<Value> min;
  std::optional<Value> max;
};

struct Leaf {
  arrow::ArrayVector chunks;  // Only the entries that some row reaches.
  LeafSummary summary;
};

// In Parquet's order. A value that its type forbids, such as a string that is not UTF-8, is an
// error. REQUIRES: the column has a chunk, and nests only by struct, list, fixed-size list and map.
Result<std::vector<Leaf>> SplitIntoLeaves(const arrow::ChunkedArray& column);

}  // namespace skipstone::parquet
