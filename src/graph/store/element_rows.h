// The row id of each element of a table whose properties stay in its files.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "index/section_file.h"
#include "scan/row_id_set.h"

namespace skipstone::graph {

// Elements are numbered in the order of their row ids. The first may be in a saved index.
class ElementRows {
 public:
  // Starts from what Write() saved. REQUIRES: it is empty, and the section outlives it.
  Status Adopt(const index::Section& section, uint64_t count);
  void Write(index::SectionWriter& out) const;

  // What Add() would take of memory.
  static int64_t BytesFor(const scan::RowIdSet& ids);
  // At most once. False unless the ids are all above the saved ones.
  bool Add(const scan::RowIdSet& ids);

  std::vector<int64_t> Of(std::span<const uint64_t> elements) const;
  // The element with this row id, or RowIdSet::kAbsent.
  int64_t Rank(int64_t row_id) const {
    const int64_t rank = added_.Rank(row_id);
    return rank != scan::RowIdSet::kAbsent ? saved_count_ + rank : SavedRank(row_id);
  }

 private:
  int64_t At(int64_t element) const;
  int64_t SavedRank(int64_t row_id) const;

  int64_t saved_count_ = 0;
  const index::Section* saved_list_ = nullptr;  // Null if the saved ids count up from the first.
  int64_t saved_first_ = 0;
  scan::RowIdSet added_;
  std::vector<int64_t> added_list_;  // Empty if those are a range.
};

}  // namespace skipstone::graph
