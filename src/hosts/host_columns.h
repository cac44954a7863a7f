// The columns that a host sees, and what they are in the table.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "skipstone/expr.h"
#include "types/arrays.h"

namespace skipstone::hosts {

// A column, or a field of a struct.
struct HostColumn {
  Expr expr;     // As the table names it.
  TypePtr type;  // The table's, and never a dictionary.
  // The host sees these nanoseconds as microseconds, rounded towards zero.
  bool truncated = false;
};

class HostColumns {
 public:
  // `scanned` has columns of the table, meta columns, and fields of structs under names such as
  // "s.x". The host sees them as `host`. REQUIRES: those two outlive this.
  HostColumns(const arrow::Schema& table, const arrow::Schema& scanned, const arrow::Schema& host);

  // By the host's exact names.
  std::optional<HostColumn> Find(const std::vector<std::string>& path) const;
  // Whether the table can evaluate a condition on the columns that Find() gives.
  bool Binds(const Expr& condition) const;

 private:
  const arrow::Schema& scanned_;
  const arrow::Schema& host_;
  std::shared_ptr<arrow::Schema> table_;  // With the meta columns that are scanned.
};

// Of a timestamp, a time or a duration.
std::optional<arrow::TimeUnit::type> UnitOf(const arrow::DataType& type);

}  // namespace skipstone::hosts
