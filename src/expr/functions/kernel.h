// What kernels are written with: readers of their arguments, and loops over the rows.
#pragma once

#include <arrow/type.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/bytes.h"
#include "base/error.h"
#include "expr/vector.h"
#include "types/array_writer.h"
#include "types/cell_reader.h"
#include "types/list_reader.h"
#include "types/type_names.h"

namespace skipstone::expr {

using Args = std::span<const Vector>;
using types::BytesWriter;
using types::FixedWriter;
using types::Int128;

// The readers take a flat or a constant vector, which must outlive them. A row's place in a
// constant is 0, which masking gives without a branch.
inline int64_t RowMaskOf(const Vector& arg) { return arg.is_constant() ? 0 : -1; }

// Values that are stored as T. A null row holds some T too.
template <typename T>
class Stored {
 public:
  explicit Stored(const Vector& arg)
      : data_(arg.values()->GetValues<char>(1, arg.values()->offset * int64_t{sizeof(T)})),
        mask_(RowMaskOf(arg)) {}
  T operator[](int64_t row) const { return Load<T>(data_ + (row & mask_) * int64_t{sizeof(T)}); }

 private:
  const char* data_;
  int64_t mask_;
};

// Values of any ordered type, as a types::CellReader gives them.
class Cells {
 public:
  explicit Cells(const Vector& arg) : cells_(*arg.values()), mask_(RowMaskOf(arg)) {}
  bool IsNull(int64_t row) const { return cells_.IsNull(row & mask_); }
  Int128 Key(int64_t row) const { return cells_.Key(row & mask_); }
  std::string_view Bytes(int64_t row) const { return cells_.Bytes(row & mask_); }

 private:
  types::CellReader cells_;
  int64_t mask_;
};

class Lists {
 public:
  using Range = types::ListReader::Range;

  explicit Lists(const Vector& arg) : lists_(*arg.values()), mask_(RowMaskOf(arg)) {}
  const ArrayPtr& elements() const { return lists_.elements(); }
  Range operator[](int64_t row) const { return lists_[row & mask_]; }

 private:
  types::ListReader lists_;
  int64_t mask_;
};

// Makes null each row in which an argument is. REQUIRES: no argument is a constant null.
inline void AddNulls(Args args, types::NullMask& out) {
  for (const Vector& arg : args) {
    if (arg.is_flat()) out.AddNullsOf(*arg.values());
  }
}

// In the loops below, the result is null wherever one of `strict` is.

// Stores `compute(row)`, which is also called for null rows, so that the loop has no branch.
template <typename Compute>
Result<ArrayPtr> MapAll(const TypePtr& type, Args strict, int64_t rows, const Compute& compute) {
  ARROW_ASSIGN_OR_RAISE(FixedWriter out, FixedWriter::Make(type, rows));
  AddNulls(strict, out);
  auto* const values = out.values<decltype(compute(rows))>();
  for (int64_t row = 0; row < rows; ++row) values[row] = compute(row);
  return out.Finish();
}

// Calls `write(row, out)` for each row that is not null. It may return a Status.
template <typename Writer, typename Write>
Result<ArrayPtr> MapRows(const TypePtr& type, Args strict, int64_t rows, const Write& write) {
  ARROW_ASSIGN_OR_RAISE(Writer out, Writer::Make(type, rows));
  AddNulls(strict, out);
  for (int64_t row = 0; row < rows; ++row) {
    if constexpr (std::is_void_v<decltype(write(row, out))>) {
      if (!out.IsNull(row)) write(row, out);
    } else {
      if (!out.IsNull(row)) ARROW_RETURN_NOT_OK(write(row, out));
    }
    if constexpr (std::is_same_v<Writer, BytesWriter>) ARROW_RETURN_NOT_OK(out.EndRow());
  }
  return out.Finish();
}

template <typename Write>
Result<ArrayPtr> MapFixed(const TypePtr& type, Args strict, int64_t rows, const Write& write) {
  return MapRows<FixedWriter>(type, strict, rows, write);
}

template <typename Write>
Result<ArrayPtr> MapText(Args strict, int64_t rows, const Write& write) {
  return MapRows<BytesWriter>(arrow::utf8(), strict, rows, write);
}

// The error for a value that a function has no result for.
template <typename... Parts>
Status BadValue(const Parts&... parts) {
  return Error(ErrorKind::kFilter, parts...);
}

inline Status Overflow(const arrow::DataType& type) {
  return BadValue("overflow: the result does not fit in ", types::SqlTypeName(type));
}

}  // namespace skipstone::expr
