// What the pages of one leaf give for some rows, and the Arrow array that is made of it.
#pragma once

#include <arrow/buffer_builder.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/rows.h"
#include "format/column_reader.h"
#include "format/lance/schema.h"
#include "format/value_buffer.h"

namespace skipstone::lance {

// Calls body(first, count) for each run of neighbours among `rows`, until it fails.
template <typename Body>
Status ForEachRun(const Rows& rows, const Body& body) {
  if (rows.dense()) return rows.count > 0 ? body(rows.base, rows.count) : Status::OK();
  for (int64_t first = 0, next = 1; first < rows.count; first = next++) {
    while (next < rows.count && rows.offsets[next] == rows.offsets[next - 1] + 1) ++next;
    ARROW_RETURN_NOT_OK(body(rows[first], next - first));
  }
  return Status::OK();
}

// The error for a batch that is over kMaxEntries.
Status TooManyItems();

// Gathers ascending runs of numbers into a Rows, which is dense if they touch.
class RowsBuilder {
 public:
  Status Add(int64_t first, int64_t count);
  // Each of `rows` stands for `factor` numbers, as a fixed-size list does for its items.
  Status AddMultiplied(const Rows& rows, int64_t factor);
  Rows rows() const { return {base_, count_, offsets_.empty() ? nullptr : offsets_.data()}; }

 private:
  int64_t base_ = 0;
  int64_t count_ = 0;
  int64_t end_ = 0;
  std::vector<uint32_t> offsets_;
};

struct Dictionary {
  static Result<std::shared_ptr<const Dictionary>> Make(format::ValueBuffer values,
                                                        const Leaf& leaf);

  format::ValueBuffer values;
  ArrayPtr array;
  // The size to expect of a value. None is over 8 times larger, which bounds a batch.
  int64_t likely_bytes = 0;
};

// One entry for each value, null, and empty or null list. Leaf::HiddenFrom() explains definitions.
// A repetition is the number of lists that start at the entry.
struct Levels {
  int64_t count = 0;
  std::vector<uint8_t> repetitions;  // Empty outside lists.
  std::vector<uint8_t> definitions;  // Those that are missing at the end are 0.

  // Each takes null for zeros.
  void Append(const uint8_t* more_repetitions, const uint8_t* more_definitions, const Rows& picks);
};

// Gives `array` the nulls that `levels` show at `layer` of the leaf.
Status SetValidity(const Levels& levels, const Leaf& leaf, int layer, arrow::ArrayData& array);

// Pages append the levels of some rows, and then a value for each entry that is not hidden. A null
// has a value too, of any content.
class Entries {
 public:
  Entries(const Leaf& leaf, int64_t expected_values);

  const Leaf& leaf() const { return leaf_; }
  Levels& levels() { return levels_; }

  // Where items are appended.
  Result<format::ValueBuffer*> Items();
  // Appends values whose items are zero or empty.
  Status AppendBlanks(int64_t count);
  // Appends values as codes into `dictionary`. The first says where to put them. The second checks
  // them, given the first entry that they belong to.
  Result<uint32_t*> RoomForCodes(const std::shared_ptr<const Dictionary>& dictionary,
                                 int64_t count);
  Status CommitCodes(int64_t count, int64_t first_entry);

  // Says which items of the fixed-size lists at `depth` are valid, from the item `first` of the
  // result on. Null `bits` make all null. Items that are passed over are valid.
  Status SetItemValidity(size_t depth, int64_t first, const uint8_t* bits, int64_t offset,
                         int64_t count);
  int64_t num_values() const { return (items_.count() / leaf_.items_per_value) + codes_.count(); }

  // `type` is the leaf's. Only the levels can be used afterwards.
  Result<ArrayPtr> Finish(const TypePtr& type, format::Form form);

 private:
  Result<ArrayPtr> FinishCodes(const TypePtr& type);
  Result<ArrayPtr> FinishLists(const TypePtr& type, size_t depth, int64_t length);

  const Leaf& leaf_;
  Levels levels_;
  format::ValueBuffer items_;
  // The values after those in `items_`. They stay codes for as long as the dictionary is the same.
  format::ValueBuffer codes_;
  std::shared_ptr<const Dictionary> dictionary_;
  std::vector<arrow::TypedBufferBuilder<bool>> item_validity_;
};

}  // namespace skipstone::lance
