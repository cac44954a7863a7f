// Moves values between Arrow's arrays and plain vectors.
#pragma once

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <cstdint>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "expr/vector.h"
#include "graph/values/elements.h"
#include "runtime/operation.h"
#include "types/array_of.h"
#include "types/list_reader.h"

namespace skipstone::graph {

// begin, begin + 1, ... end - 1.
template <typename Number = uint32_t>
std::vector<Number> Sequence(int64_t begin, int64_t end) {
  std::vector<Number> numbers(end - begin);
  std::iota(numbers.begin(), numbers.end(), static_cast<Number>(begin));
  return numbers;
}

// REQUIRES: the vector's type is stored as T, and the row is not null.
template <typename T>
T ValueAt(const expr::Vector& vector, int64_t row) {
  return vector.values()->GetValues<T>(1)[vector.Position(row)];
}
// REQUIRES: the first value is a string that is not null.
std::string_view FirstText(const arrow::ArrayData& array);

// kNoElement becomes null, and back.
expr::Vector VectorOfIds(std::vector<ElementId> ids);
std::vector<ElementId> IdsOf(const expr::Vector& vector);

// These rows of `values`, without copying any. A negative number gives null.
Result<expr::Vector> PickOrNull(const expr::Vector& values, std::vector<int32_t> rows);
// One after the other. REQUIRES: there is at least one, and they have one type.
Result<expr::Vector> Join(std::span<const expr::Vector> pieces);

// An error unless a list of `items` values, which take `bytes`, can be numbered and fits the
// budget.
Status CheckRoom(int64_t items, int64_t bytes, Operation& operation);

// About how many bytes a copy for each row takes, of values that rows share. A long list can be
// shared by very many. Zero if the vector is flat, or its values are of a fixed width.
int64_t BytesToFlatten(const expr::Vector& vector);
// Vector::Flatten(), or an error if the budget has no room for that.
Result<ArrayPtr> FlattenWithin(const expr::Vector& vector, Operation& operation);

// Reads a vector of lists in any of its forms.
class ListColumn {
 public:
  explicit ListColumn(expr::Vector lists) : lists_(std::move(lists)), reader_(*lists_.values()) {}

  bool IsNull(int64_t row) const { return lists_.IsNull(row); }
  // Where the row's items are in Items(). A null has none.
  types::ListReader::Range operator[](int64_t row) const {
    return IsNull(row) ? types::ListReader::Range() : reader_[lists_.Position(row)];
  }
  Result<expr::Vector> Items() const;
  // REQUIRES: the items are elements, and none is null.
  std::span<const ElementId> Ids(int64_t row) const;

 private:
  expr::Vector lists_;
  types::ListReader reader_;
};

// Cuts a vector of items into lists, one after the other.
class ListCutter {
 public:
  // Ends the next list, which has the items before `end`.
  void Cut(int64_t end, bool is_null = false) {
    if (is_null) null_rows_.push_back(std::ssize(offsets_) - 1);
    offsets_.push_back(static_cast<int32_t>(end));
  }
  // Leaves it as it was new.
  Result<expr::Vector> Finish(const expr::Vector& items);

 private:
  std::vector<int32_t> offsets_ = {0};
  std::vector<int64_t> null_rows_;
};

}  // namespace skipstone::graph
