// The column of values that expressions and operators compute on.
#pragma once

#include <arrow/array/data.h>

#include <cstdint>
#include <span>
#include <utility>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::expr {

// Arrow data in one of three forms, so that neither a constant nor a dictionary is spelled out for
// each row:
//
//   flat       row i is values()[i]
//   constant   every row is values()[0]
//   selected   row i is values()[indices()[i]], and null where that index is null
//
// values() never has a dictionary type. Immutable, and cheap to copy.
class Vector {
 public:
  // Has no rows and no type. It stands in for a column that nothing reads.
  Vector() = default;

  // A dictionary array becomes a selected vector, and any other a flat one.
  static Result<Vector> Of(ArrayPtr array);
  // These REQUIRE values that are not of a dictionary type.
  static Vector Flat(ArrayPtr values);
  static Vector Constant(ArrayPtr one_value, int64_t size);
  // REQUIRES: `indices` is an int32 array, in range wherever it is not null.
  static Vector Selected(ArrayPtr values, ArrayPtr indices);

  int64_t size() const { return size_; }
  const TypePtr& type() const { return values_->type; }
  const ArrayPtr& values() const { return values_; }
  // Null unless selected.
  const ArrayPtr& indices() const { return indices_; }

  bool is_constant() const { return constant_; }
  bool is_selected() const { return indices_ != nullptr; }
  bool is_flat() const { return !constant_ && !is_selected(); }

  // Where a row is in values(). REQUIRES: its index is not null.
  int64_t Position(int64_t row) const {
    if (is_selected()) return indices_->GetValues<int32_t>(1)[row];
    return constant_ ? 0 : row;
  }
  bool IsNull(int64_t row) const {
    return (is_selected() && indices_->IsNull(row)) || values_->IsNull(Position(row));
  }

  // The rows that `rows` names, without copying a value. REQUIRES: as for Selected().
  Result<Vector> Select(const ArrayPtr& rows) const;
  Vector Slice(int64_t offset, int64_t length) const;
  // An array of size() values of type().
  Result<ArrayPtr> Flatten() const;

 private:
  Vector(ArrayPtr values, ArrayPtr indices, int64_t size, bool constant)
      : values_(std::move(values)),
        indices_(std::move(indices)),
        size_(size),
        constant_(constant) {}

  ArrayPtr values_;
  ArrayPtr indices_;
  int64_t size_ = 0;
  bool constant_ = false;
};

// A copy of `rows` as the array that Select() takes. REQUIRES: each is below 2^31.
Result<ArrayPtr> MakeSelection(std::span<const uint32_t> rows);

}  // namespace skipstone::expr
