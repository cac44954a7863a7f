// What a scan is asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "skipstone/decoder.h"
#include "skipstone/filter.h"

namespace skipstone {

// A named SQL expression, such as {"total", "price * quantity"}.
struct ComputedColumn {
  std::string name;
  std::string sql;
};

struct ScanOptions {
  Filter where;
  // Column names, meta columns, or struct fields such as "s.x". Unset: every real column, which
  // "*" among the names also stands for.
  std::optional<std::vector<std::string>> columns;
  std::optional<int64_t> limit;  // Any `limit` matching rows, or the first ones if `ordered`.
  bool ordered = false;          // Return rows in file order.
  bool skip = true;              // False: ignore all evidence, and read and test every row.
  Decoder decoder = Decoder::kTuned;
  // Such as "ts DESC, lower(name)". Under a limit, only the zones that can hold the first rows are
  // read, and the other columns only for those rows.
  std::string order_by;
  // These follow `columns`. They and `order_by` take their parameters from `where`.
  std::vector<ComputedColumn> computed;
};

}  // namespace skipstone
