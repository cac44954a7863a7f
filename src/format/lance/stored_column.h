// Reading one column of one file: from rows to pages to entries.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "format/file_reader.h"
#include "format/lance/file_metadata.h"

namespace skipstone::lance {

// Where the values of a leaf are, or in version 2.0 the offsets of a list.
struct ColumnPlace {
  LanceFile* file = nullptr;  // Null if no file has the field.
  std::shared_ptr<const ColumnPages> column;
};

// Not thread-safe. Rows count from the start of the file. Errors name the file.
class StoredColumn {
 public:
  // REQUIRES: the file and the leaf outlive this.
  StoredColumn(ColumnPlace place, const Leaf& leaf)
      : place_(std::move(place)), leaf_(leaf), work_(*place_.file) {}

  const ColumnPlace& place() const { return place_; }
  const Leaf& leaf() const { return leaf_; }

  // With a `sieve`, as Page::Sift().
  Status Read(const Rows& rows, Entries& out, std::optional<Sieve> sieve = {});
  // About the most that a decoded row takes, in the pages that hold any of the dense `rows`.
  Result<int64_t> BytesPerRow(const Rows& rows);
  // If all the dense `rows` are codes into one dictionary, that one. Otherwise null.
  Result<ArrayPtr> CompleteDictionary(const Rows& rows);
  // What the sizes of packed chunks show of the values in the dense `rows`, if anything.
  Result<std::optional<format::PageEvidence>> PackedBounds(const Rows& rows);

 private:
  Status Seek(int64_t row);
  Status ReadPages(const Rows& rows, Entries& out, std::optional<Sieve> sieve);
  Result<int64_t> MeasurePage();

  ColumnPlace place_;
  const Leaf& leaf_;
  Workspace work_;
  const PageInfo* info_ = nullptr;
  std::shared_ptr<const Page> page_;
  const PageInfo* counted_ = nullptr;
};

// What reading the share `from` to `to` of the column's rows takes, where 1 is all of them.
format::ColumnCost CostOf(const ColumnPages& column, double from, double to);

}  // namespace skipstone::lance
