// From a leaf's definition and repetition levels to the nulls and offsets of the arrays above it.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "format/parquet/file_schema.h"

namespace skipstone::parquet {

// The entries of one node of a schema in some rows. An entry is a value or null of the node, which
// has a slot in the node's array, or else a null or empty list around it, which has none.
struct Levels {
  int64_t count = 0;
  std::vector<uint8_t> definitions;  // One per entry, or none if all are the leaf's greatest.
  std::vector<int64_t> row_ends;     // Inside one list: one past each row's last entry.
  std::vector<uint8_t> repetitions;  // Inside more: one per entry.
};

// Whether two fields of the struct `node` put its entries in the same lists.
// REQUIRES: they have equally many slots.
bool AreInSameLists(const Levels& left, const Levels& right, const NodeDetails& node);

struct Slots {
  int64_t count = 0;
  std::vector<uint8_t> present;  // 0 for a null, and else 1. Empty if there is no null.
};

Slots SlotsOf(const Levels& levels, const NodeDetails& node);

// Turns the levels of `element` into those of `list`, which has `depth` lists around it. Returns
// the list's int32 offsets.
Result<std::shared_ptr<arrow::Buffer>> CloseLists(Levels& levels, int depth,
                                                  const NodeDetails& list,
                                                  const NodeDetails& element);

}  // namespace skipstone::parquet
