#include "hosts/zero_offsets.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "types/arrays.h"

namespace skipstone::hosts {
namespace {

int64_t FirstValueOffset(const arrow::ArrayData& data) {
  if (data.length == 0) return 0;
  switch (data.type->id()) {
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return data.GetValues<int32_t>(1)[0];
    case arrow::Type::LARGE_STRING:
    case arrow::Type::LARGE_BINARY:
    case arrow::Type::LARGE_LIST:
      return data.GetValues<int64_t>(1)[0];
    default:
      return 0;
  }
}

bool HasOffsets(const ArrayPtr& data) {
  return data->offset != 0 || FirstValueOffset(*data) != 0 ||
         std::ranges::any_of(data->child_data, HasOffsets);
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatch>> WithZeroOffsets(const arrow::RecordBatch& batch) {
  arrow::ArrayDataVector columns = batch.column_data();
  for (ArrayPtr& column : columns) {
    if (!HasOffsets(column)) continue;
    ARROW_ASSIGN_OR_RAISE(const auto copy, arrow::Concatenate({arrow::MakeArray(column)}));
    column = copy->data();
  }
  return arrow::RecordBatch::Make(batch.schema(), batch.num_rows(), std::move(columns));
}

}  // namespace skipstone::hosts
