#include "sources/ducklake/write/fit_values.h"

#include <arrow/array/data.h>

#include "base/text.h"
#include "sources/ducklake/sql/json_check.h"
#include "types/cell_reader.h"
#include "types/json_text.h"

namespace skipstone::ducklake {

Status CheckJson(const arrow::ArrayData& values) {
  if (!types::IsJsonType(*values.type)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(sql::JsonCheck check, sql::JsonCheck::Make());
  const types::CellReader cells(values);
  for (int64_t row = 0; row < values.length; ++row) {
    if (cells.IsNull(row)) continue;
    ARROW_ASSIGN_OR_RAISE(const bool is_json, check.IsJson(cells.Bytes(row)));
    if (!is_json) return Misfit(QuoteExcerpt(cells.Bytes(row), '\''), " is not JSON");
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
