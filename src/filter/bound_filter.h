// A filter whose names and literals are resolved against a schema.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/needle.h"
#include "expr/column_path.h"
#include "skipstone/filter.h"
#include "types/domain.h"

namespace skipstone::filter {

struct Node;

using expr::ColumnPath;
using expr::FindColumn;

// One of the parts that the filter's top-level ANDs join.
struct Conjunct {
  std::shared_ptr<const Node> node;
  std::vector<int> columns;  // Into BoundFilter::columns, ascending. May be empty.
  // On some value, as by overflow. It must then be given only live rows that passed the conjuncts
  // before it, since those may be its guards.
  bool can_fail = false;
  // If set, it reads one column, and is true only for strings that contain this.
  std::optional<Needle> needle;
  // If set, it reads one column of Domain::kInteger, and is true only within these two bounds.
  std::optional<std::pair<types::Int128, types::Int128>> range;
};

// Immutable, so threads may share it. A row matches when every conjunct is true for it.
struct BoundFilter {
  std::vector<ColumnPath> columns;  // Each one once.
  // None for an empty filter. Parts that read the same single column form one conjunct, so that
  // `x >= 1 AND x < 5` decodes and tests x once. Those that can fail come last, as written.
  std::vector<Conjunct> conjuncts;
};

// Errors are ErrorKind::kFilter, and point at the position in the text.
Result<BoundFilter> Bind(const Filter& filter, const arrow::Schema& schema,
                         expr::IsVariant is_variant = {});

// `filter` AND `condition`, without binding the first again. Its columns keep their places.
Result<BoundFilter> BindAlso(const BoundFilter& filter, const Expr& condition,
                             const arrow::Schema& schema);

// All that `filter` requires, as one tree that still refers to its parameters.
Result<Expr> TreeOf(const Filter& filter);

// Sets out[i] to 1 where `conjunct` is true for row i, and to 0 where it is false or null.
// `columns` is parallel to BoundFilter::columns. REQUIRES: those that the conjunct lists have
// out.size() rows, at any offset, and either the column's type or a dictionary of its values.
Status Evaluate(const Conjunct& conjunct,
                std::span<const std::shared_ptr<arrow::ArrayData>> columns, std::span<uint8_t> out);

// Changes rows[i] from 1 to 0 unless row i matches. `columns` is as for Evaluate().
Status KeepMatches(const BoundFilter& filter,
                   std::span<const std::shared_ptr<arrow::ArrayData>> columns,
                   std::span<uint8_t> rows);

}  // namespace skipstone::filter
