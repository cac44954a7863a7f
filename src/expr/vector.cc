#include "expr/vector.h"

#include <arrow/buffer.h>
#include <arrow/type.h>

#include <cstring>

#include "runtime/buffer_pool.h"

namespace skipstone::expr {

Result<Vector> Vector::Of(ArrayPtr array) {
  if (array->type->id() != arrow::Type::DICTIONARY) return Flat(std::move(array));
  ARROW_ASSIGN_OR_RAISE(const Vector entries, Of(array->dictionary));
  const auto& index_type = static_cast<const arrow::DictionaryType&>(*array->type).index_type();
  ArrayPtr indices = types::WithType(array, index_type);
  indices->dictionary = nullptr;
  if (index_type->id() != arrow::Type::INT32) {
    ARROW_ASSIGN_OR_RAISE(indices, types::CastExactly(indices, arrow::int32()));
  }
  return entries.Select(indices);
}

Vector Vector::Flat(ArrayPtr values) {
  const int64_t size = values->length;
  return {std::move(values), nullptr, size, false};
}

Vector Vector::Constant(ArrayPtr one_value, int64_t size) {
  return {std::move(one_value), nullptr, size, true};
}

Vector Vector::Selected(ArrayPtr values, ArrayPtr indices) {
  const int64_t size = indices->length;
  return {std::move(values), std::move(indices), size, false};
}

Result<Vector> Vector::Select(const ArrayPtr& rows) const {
  if (is_flat()) return Selected(values_, rows);
  if (is_selected()) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr indices, types::TakeValues(indices_, rows));
    return Selected(values_, std::move(indices));
  }
  if (rows->GetNullCount() == 0) return Constant(values_, rows->length);
  ARROW_ASSIGN_OR_RAISE(
      std::shared_ptr<arrow::Buffer> zeros,
      arrow::AllocateBuffer((rows->offset + rows->length) * 4, runtime::BufferPool()));
  std::memset(zeros->mutable_data(), 0, zeros->size());
  ArrayPtr indices = rows->Copy();
  indices->buffers[1] = std::move(zeros);
  return Selected(values_, std::move(indices));
}

Vector Vector::Slice(int64_t offset, int64_t length) const {
  if (constant_) return Constant(values_, length);
  if (is_selected()) return Selected(values_, indices_->Slice(offset, length));
  return Flat(values_->Slice(offset, length));
}

Result<ArrayPtr> Vector::Flatten() const {
  if (is_selected()) return types::TakeValues(values_, indices_);
  return constant_ && size_ != 1 ? types::Repeat(values_, size_) : values_;
}

Result<ArrayPtr> MakeSelection(std::span<const uint32_t> rows) {
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                        arrow::AllocateBuffer(rows.size_bytes(), runtime::BufferPool()));
  if (!rows.empty()) std::memcpy(buffer->mutable_data(), rows.data(), rows.size_bytes());
  return arrow::ArrayData::Make(arrow::int32(), std::ssize(rows), {nullptr, std::move(buffer)}, 0);
}

}  // namespace skipstone::expr
