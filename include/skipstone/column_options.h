// How the values of a new column follow from each row's others. See docs/reference/training.md.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "skipstone/filter.h"

namespace skipstone {

// Either SQL or a function. The values are fitted to the column as those of an update are.
struct ColumnFormula {
  std::string sql;
  std::map<std::string, Param> params;

  // Gives one value for each row. It is called on the writer's own thread.
  std::function<arrow::Result<std::shared_ptr<arrow::Array>>(
      const std::shared_ptr<arrow::RecordBatch>&)>
      function;
  std::optional<std::vector<std::string>> columns;  // What it gets, as in ScanOptions.
  std::optional<int64_t> batch_size;                // It gets no more rows than this at once.
};

// One of `count` shares of a table's rows, which are cut between row groups.
struct TablePart {
  int64_t index = 0;
  int64_t count = 1;
};

}  // namespace skipstone
