// Reads the rows of an array of lists, of any of Arrow's kinds, or of maps.
#pragma once

#include <arrow/array/data.h>

#include <cstdint>
#include <vector>

#include "base/error.h"
#include "types/array_writer.h"
#include "types/arrays.h"

namespace skipstone::types {

// The array must outlive the reader.
class ListReader {
 public:
  // Rows of elements().
  struct Range {
    int64_t size() const { return end - begin; }

    int64_t begin = 0;
    int64_t end = 0;
  };

  explicit ListReader(const arrow::ArrayData& lists);

  // Those of a map are structs of a key and a value.
  const ArrayPtr& elements() const { return lists_->child_data[0]; }

  // REQUIRES: the row is not null.
  Range operator[](int64_t row) const {
    if (fixed_size_ >= 0) {
      return {(lists_->offset + row) * fixed_size_, (lists_->offset + row + 1) * fixed_size_};
    }
    const int64_t begin = Number(1, row);
    return {begin, is_view_ ? begin + Number(2, row) : Number(1, row + 1)};
  }

 private:
  int64_t Number(int buffer, int64_t row) const {
    return is_large_ ? lists_->GetValues<int64_t>(buffer)[row]
                     : lists_->GetValues<int32_t>(buffer)[row];
  }

  const arrow::ArrayData* lists_;
  int64_t fixed_size_ = -1;
  bool is_large_ = false;
  bool is_view_ = false;
};

// Makes a list array by picking elements of another array. Each row is ended in turn.
class ListWriter : public NullMask {
 public:
  using NullMask::NullMask;

  void Pick(int64_t element) { picked_.push_back(element); }
  void Pick(ListReader::Range range) {
    for (int64_t element = range.begin; element < range.end; ++element) Pick(element);
  }
  void EndRow() { offsets_.push_back(static_cast<int32_t>(picked_.size())); }

  Result<ArrayPtr> Finish(const ArrayPtr& elements);

 private:
  std::vector<int64_t> picked_;
  std::vector<int32_t> offsets_ = {0};
};

}  // namespace skipstone::types
