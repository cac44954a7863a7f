// How values of two types compare, by the rules of docs/reference/filters.md.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "expr/functions/kernel.h"
#include "types/literal.h"
#include "types/value_type.h"

namespace skipstone::expr {

enum class Order : uint8_t { kLess, kEqual, kGreater, kUnordered };

enum class NanRule : uint8_t {
  kHighest,  // SQL's: NaN equals NaN, and is above all else.
  // IEEE's. Nor is an integer rounded to be compared with a float, or a month equal to 30 days.
  kUnordered,
};

template <typename T>
Order OrderOf(const T& a, const T& b) {
  return static_cast<Order>(1 + (a > b) - (a < b));
}

// An error unless values of the two types can be compared.
Status CheckComparable(const arrow::DataType& a, const arrow::DataType& b);

// Whether constants of `type` can be placed among the keys of `other`. A string is read as a value
// of the other side.
bool CanPlace(const arrow::DataType& type, const arrow::DataType& other, NanRule nans);
// Such a constant, fit for comparison with `other`.
Result<types::Literal> LiteralFor(const arrow::ArrayData& values, int64_t row,
                                  const types::ValueType& other);

// Compares a row of one array with a row of another. Lists and structs compare part by part, and
// there a null is above all else. The arrays must outlive it.
class RowOrder {
 public:
  // REQUIRES: CheckComparable() of their types.
  RowOrder(const arrow::ArrayData& a, const arrow::ArrayData& b, NanRule nans);

  // REQUIRES: neither is null.
  Order operator()(int64_t i, int64_t j) const {
    if (method_ == Method::kBytes) return OrderOf(a_.cells.Bytes(i).compare(b_.cells.Bytes(j)), 0);
    return method_ == Method::kKeys ? OrderOf(a_.cells.Key(i), b_.cells.Key(j)) : Convert(i, j);
  }
  Order WithNulls(int64_t i, int64_t j) const;

 private:
  enum class Method : uint8_t { kKeys, kBytes, kScaled, kFloats, kLiterals, kLists, kStructs };

  struct Side {
    explicit Side(const arrow::ArrayData& values);
    Int128 Scaled(int64_t row) const;
    int64_t AsFloatKey(int64_t row, bool single_precision) const;

    const arrow::ArrayData* array;
    types::CellReader cells;
    types::ValueType type;
    Int128 factor = 1;  // Brings it to the unit of the other side.
  };

  Order Convert(int64_t i, int64_t j) const;
  Order CompareFloats(int64_t i, int64_t j) const;
  Order CompareLists(int64_t i, int64_t j) const;

  Side a_;
  Side b_;
  NanRule nans_;
  Method method_ = Method::kLiterals;
  std::vector<RowOrder> parts_;
};

}  // namespace skipstone::expr
