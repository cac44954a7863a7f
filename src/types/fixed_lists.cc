#include "types/fixed_lists.h"

#include <arrow/array/array_nested.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "types/list_reader.h"

namespace skipstone::types {

int32_t FixedSizeOf(const arrow::DataType& type) {
  if (type.id() != arrow::Type::FIXED_SIZE_LIST) return -1;
  return static_cast<const arrow::FixedSizeListType&>(type).list_size();
}

int64_t FixedListBytes(const arrow::DataType& type) {
  int64_t bytes = 0;
  if (const int64_t size = FixedSizeOf(type); size >= 0) {
    const arrow::DataType& element = *type.field(0)->type();
    bytes = size * std::max<int64_t>({1, element.byte_width(), FixedListBytes(element)});
  } else if (type.id() == arrow::Type::STRUCT) {
    for (const auto& field : type.fields()) bytes += FixedListBytes(*field->type());
  }
  return std::min<int64_t>(bytes, INT32_MAX);
}

Result<ArrayPtr> WithoutFixedSize(const ArrayPtr& values) {
  const int32_t size = FixedSizeOf(*values->type);
  if (size < 0) return values;
  const arrow::FixedSizeListArray lists(values);
  ARROW_ASSIGN_OR_RAISE(const auto elements, lists.Flatten());
  if (elements->length() > INT32_MAX) return Error(ErrorKind::kSchema, "its lists are too long");
  std::vector<int32_t> offsets(lists.length() + 1);
  for (int64_t row = 0; row < lists.length(); ++row) {
    offsets[row + 1] = offsets[row] + (lists.IsNull(row) ? 0 : size);
  }
  std::shared_ptr<arrow::Buffer> valid;
  if (lists.null_count() > 0) {
    ARROW_ASSIGN_OR_RAISE(
        valid, arrow::internal::CopyBitmap(arrow::default_memory_pool(), lists.null_bitmap_data(),
                                           lists.offset(), lists.length()));
  }
  return arrow::ArrayData::Make(arrow::list(values->type->field(0)), lists.length(),
                                {std::move(valid), arrow::Buffer::FromVector(std::move(offsets))},
                                {elements->data()}, lists.null_count());
}

Status CheckListSizes(const arrow::ArrayData& lists, const arrow::DataType& type) {
  const int32_t size = FixedSizeOf(type);
  if (size < 0) return Status::OK();
  const ListReader reader(lists);
  for (int64_t row = 0; row < lists.length; ++row) {
    if (reader[row].size() == size || lists.IsNull(row)) continue;
    return Error(ErrorKind::kSchema, "a vector has the length ", reader[row].size(),
                 ", and the table's have ", size);
  }
  return Status::OK();
}

}  // namespace skipstone::types
