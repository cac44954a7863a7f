#include "types/array_writer.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/float16.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/bytes.h"
#include "runtime/buffer_pool.h"

namespace skipstone::types {

uint8_t* NullMask::Bits() {
  if (valid_.empty()) valid_.assign(rows_ / 8 + 1, 0xFF);
  return valid_.data();
}

void NullMask::AddNullsOf(const arrow::ArrayData& array) {
  if (array.type->id() == arrow::Type::NA) {
    valid_.assign(rows_ / 8 + 1, 0);
  } else if (array.MayHaveNulls()) {
    arrow::internal::BitmapAnd(Bits(), 0, array.buffers[0]->data(), array.offset, rows_, 0, Bits());
  }
}

ArrayPtr NullMask::Wrap(TypePtr type, arrow::BufferVector buffers) {
  const int64_t nulls = valid_.empty() ? 0 : arrow::kUnknownNullCount;
  if (!valid_.empty()) buffers[0] = arrow::Buffer::FromVector(std::move(valid_));
  return std::make_shared<arrow::ArrayData>(std::move(type), rows_, std::move(buffers), nulls);
}

Result<FixedWriter> FixedWriter::Make(TypePtr type, int64_t rows) {
  FixedWriter writer(rows);
  writer.width_ = (StorageOf(*type).bit_width() + 7) / 8;
  writer.type_ = std::move(type);
  const int64_t size = arrow::bit_util::RoundUpToMultipleOf8(rows * writer.width_);
  ARROW_ASSIGN_OR_RAISE(writer.buffer_, arrow::AllocateBuffer(size, runtime::BufferPool()));
  writer.data_ = writer.buffer_->mutable_data();
  std::fill_n(writer.data_, size, 0);
  return writer;
}

void FixedWriter::SetValue(int64_t row, const ValueView& value) {
  if (const auto* key = std::get_if<Int128>(&value)) {
    SetKey(row, *key);
  } else if (const auto* bytes = std::get_if<std::string_view>(&value)) {
    std::ranges::copy(*bytes, data_ + row * width_);
  } else if (width_ == sizeof(uint16_t)) {
    values<uint16_t>()[row] = arrow::util::Float16::FromDouble(std::get<double>(value)).bits();
  } else if (width_ == sizeof(float)) {
    values<float>()[row] = static_cast<float>(std::get<double>(value));
  } else {
    values<double>()[row] = std::get<double>(value);
  }
}

ArrayPtr FixedWriter::Finish() {
  if (type_->id() == arrow::Type::BOOL) {
    // The product gathers the lowest bit of each of eight bytes in its top byte.
    for (int64_t i = 0; i * 8 < rows(); ++i) {
      data_[i] = (Load<uint64_t>(data_ + i * 8) * 0x0102'0408'1020'4080) >> 56;
    }
  }
  return Wrap(std::move(type_), {nullptr, std::move(buffer_)});
}

BytesWriter::BytesWriter(TypePtr type, int64_t rows)
    : NullMask(rows), type_(std::move(type)), bytes_(runtime::BufferPool()) {
  offsets_.reserve(rows + 1);
  offsets_.push_back(0);
}

Result<BytesWriter> BytesWriter::Make(TypePtr type, int64_t rows) {
  return BytesWriter(std::move(type), rows);
}

bool BytesWriter::Grow(size_t size) {
  constexpr int64_t kMostBytes = std::numeric_limits<int32_t>::max() - 64;
  if (!status_.ok()) return false;
  if (std::cmp_greater(size, kMostBytes - bytes_.length())) {
    status_ = Status::CapacityError("the text of one batch of rows would exceed 2 GiB");
  } else {
    const int64_t needed = bytes_.length() + static_cast<int64_t>(size);
    status_ = bytes_.Resize(std::clamp(2 * bytes_.capacity(), needed, kMostBytes), false);
  }
  return status_.ok();
}

Result<ArrayPtr> BytesWriter::Finish() {
  ARROW_ASSIGN_OR_RAISE(auto bytes, bytes_.Finish(/*shrink_to_fit=*/false));
  return Wrap(std::move(type_),
              {nullptr, arrow::Buffer::FromVector(std::move(offsets_)), std::move(bytes)});
}

Result<ArrayPtr> MakeValue(const TypePtr& type, const ValueView& value) {
  if (arrow::is_binary_like(StorageOf(*type).id())) {
    ARROW_ASSIGN_OR_RAISE(BytesWriter out, BytesWriter::Make(type, 1));
    out.Append(std::get<std::string_view>(value));
    ARROW_RETURN_NOT_OK(out.EndRow());
    return out.Finish();
  }
  ARROW_ASSIGN_OR_RAISE(FixedWriter out, FixedWriter::Make(type, 1));
  out.SetValue(0, value);
  return out.Finish();
}

}  // namespace skipstone::types
