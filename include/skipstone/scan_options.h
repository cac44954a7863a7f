// What a scan is asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "skipstone/decoder.h"
#include "skipstone/filter.h"

namespace skipstone {

struct ScanOptions {
  Filter where;
  // Column names, meta columns, or struct fields such as "s.x". Unset: every real column.
  std::optional<std::vector<std::string>> columns;
  std::optional<int64_t> limit;  // Any `limit` matching rows, or the first ones if `ordered`.
  bool ordered = false;          // Return rows in file order.
  bool skip = true;              // False: ignore all evidence, and read and test every row.
  Decoder decoder = Decoder::kTuned;
  // Such as "ts DESC, id". Under a limit, only the zones that can hold the first rows are read.
  std::string order_by;
};

}  // namespace skipstone
