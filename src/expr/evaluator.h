// Computes bound expressions, a batch of rows at a time.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "expr/bound_expr.h"
#include "expr/vector.h"

namespace skipstone::expr {

// Keeps what each call gave for the last dictionary that it met, so that batches which share a
// dictionary share the work. For one thread. REQUIRES: the expressions outlive its use.
struct DictionaryMemo {
  struct Entry {
    ArrayPtr dictionary;
    ArrayPtr results;  // Null until they are worth computing, and if that failed.
    int64_t rows_seen = 0;
    bool failed = false;
  };
  std::unordered_map<const BoundExpr*, Entry> entries;
};

// Gives columns as they are asked for, and so may compute one only for the rows that reach it.
class ColumnSource {
 public:
  virtual ~ColumnSource() = default;
  // `selection` is null for all rows, and otherwise ascends.
  virtual Result<Vector> ReadColumn(int column, const ArrayPtr& selection) = 0;
};

struct Batch {
  // By BoundExpr::column. Those that the expression does not read may be empty vectors.
  std::span<const Vector> columns;
  // How many rows to compute: the size of the selection, or without one that of the columns.
  int64_t rows = 0;
  ArrayPtr selection;              // Optional, and as Vector::Select() takes it.
  DictionaryMemo* memo = nullptr;  // Optional.
  ColumnSource* source = nullptr;  // Optional, and in place of `columns`.

  // The same, for only some of its rows. REQUIRES: `some` is a selection without nulls.
  Result<Batch> Narrow(const ArrayPtr& some) const;
};

// A vector of batch.rows values of expr.type. A value on which a function fails, as by overflow,
// is an ErrorKind::kFilter. A dictionary's entry that no row uses never is.
Result<Vector> Evaluate(const BoundExpr& expr, const Batch& batch);

// In this order, AND is the least of its operands and OR the greatest.
enum class Truth : uint8_t { kFalse, kNull, kTrue };
// REQUIRES: `out` has a place for each row.
void ReadTruths(const Vector& booleans, std::span<Truth> out);

// Sets `rows` to those, counted from 0 to batch.rows, for which a boolean `condition` is true.
Status FindTrueRows(const BoundExpr& condition, const Batch& batch, std::vector<uint32_t>& rows);

}  // namespace skipstone::expr
