// Nested values, intervals and 256-bit decimals as byte strings, so that operators treat them as
// text. The strings live only in memory.
#pragma once

#include <arrow/array/data.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/cells.h"
#include "types/cell_reader.h"

namespace skipstone::ops {

// The length of the interval that is stored as `bytes`, with months of 30 days.
types::Int128 NanosOfInterval(arrow::Type::type id, std::string_view bytes);

// REQUIRES: the array outlives it, and its type is holdable.
class Encoder {
 public:
  explicit Encoder(const arrow::ArrayData& array);

  // Keys are equal and ordered as the values are. Lists and structs compare item by item, with null
  // above every value. No key is a prefix of another.
  void AppendKey(int64_t row, std::string& key) const;
  // What Decode() turns back into the value.
  void AppendOriginal(int64_t row, std::string& out) const;

 private:
  struct Items {
    int64_t begin;
    int64_t end;
  };

  void AppendLeafKey(int64_t row, std::string& key) const;
  // Where a nested value is in the children.
  Items ItemsOf(int64_t row) const;

  const arrow::ArrayData* values_;  // The dictionary, if there is one.
  const arrow::DataType* type_;     // Its storage.
  Form form_;
  types::CellReader cells_;
  std::vector<Encoder> children_;
};

// An array of `type` from what AppendOriginal() gave. An empty string is a null.
Result<ArrayPtr> Decode(std::span<const std::string_view> originals, const TypePtr& type);

}  // namespace skipstone::ops
