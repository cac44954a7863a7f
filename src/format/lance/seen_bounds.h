// Lance files have no statistics, so filters note the bounds of the values that they read.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "format/file_reader.h"
#include "format/lance/stored_column.h"

namespace skipstone::lance {

// What was seen of one leaf in one row group. It describes every row, deleted ones too, so it holds
// for the file in any version of the table, and lies in the context's cache.
class SeenBounds {
 public:
  // Whether bounds can be kept for such a leaf.
  static bool Suits(const Leaf& leaf);
  // Null unless a filter has read all of the group.
  static std::shared_ptr<const format::PageEvidence> Find(const ColumnPlace& place,
                                                          const Leaf& leaf, format::RowGroup group);

  // REQUIRES: Suits(leaf)
  SeenBounds(const ColumnPlace& place, const Leaf& leaf, format::RowGroup group);

  // The dense rows to read in place of `rows`, so that no gap is left before them. Unset if there
  // is nothing to learn, or too much would be read for it. Rows count from the group's start.
  std::optional<Rows> Widen(const Rows& rows);
  // Takes the values of what Widen() gave.
  void Add(const ArrayPtr& values);

 private:
  void EncloseCodes(const arrow::ArrayData& codes, const Rows& rows, prune::Evidence& out);
  bool IsWorthEachValue();

  runtime::Cache& cache_;
  std::string key_;
  int64_t num_rows_;
  int64_t next_row_ = 0;
  bool active_ = true;
  bool read_before_ = false;
  prune::Evidence zones_;

  // The bounds of some entries of the last dictionary.
  ArrayPtr dictionary_;
  Rows entries_;
  prune::Evidence of_entries_;
};

}  // namespace skipstone::lance
