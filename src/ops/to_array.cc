// From cells back to Arrow arrays.
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_generate.h>
#include <arrow/util/float16.h>

#include <string>
#include <type_traits>
#include <utility>

#include "base/rows.h"
#include "ops/cells.h"
#include "ops/encoding.h"
#include "types/cell_reader.h"

namespace skipstone::ops {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

// Here the rows may be in any order.
template <typename Value>
Result<BufferPtr> BufferOfEach(const Rows& rows, const Value& value) {
  using T = std::invoke_result_t<Value, int64_t>;
  BufferPtr buffer;
  if constexpr (std::is_same_v<T, bool>) {
    ARROW_ASSIGN_OR_RAISE(buffer, arrow::AllocateEmptyBitmap(rows.count));
    int64_t i = 0;
    arrow::internal::GenerateBitsUnrolled(buffer->mutable_data(), 0, rows.count,
                                          [&] { return value(rows[i++]); });
  } else {
    ARROW_ASSIGN_OR_RAISE(buffer, arrow::AllocateBuffer(rows.count * int64_t{sizeof(T)}));
    T* const out = buffer->mutable_data_as<T>();
    for (int64_t i = 0; i < rows.count; ++i) out[i] = value(rows[i]);
  }
  return buffer;
}

Result<BufferPtr> StoredWords(const Cells& cells, const Rows& rows, const arrow::DataType& type) {
  const auto as = [&]<typename T>(T) {
    return BufferOfEach(rows, [&](int64_t row) { return static_cast<T>(cells.words[row]); });
  };
  if (type.id() == arrow::Type::FLOAT) {
    return BufferOfEach(rows, [&](int64_t row) { return static_cast<float>(cells.Float(row)); });
  }
  if (type.id() == arrow::Type::HALF_FLOAT) {
    return BufferOfEach(rows, [&](int64_t row) {
      return arrow::util::Float16::FromDouble(cells.Float(row)).bits();
    });
  }
  if (cells.form == Form::kWide) {
    return BufferOfEach(rows, [&](int64_t row) { return cells.Wide(row); });
  }
  switch (type.bit_width()) {
    case 1:
      return as(bool{});
    case 8:
      return as(int8_t{});
    case 16:
      return as(int16_t{});
    case 32:
      return as(int32_t{});
    case 64:
      return as(int64_t{});
    default:
      return as(types::Int128{});
  }
}

Result<ArrayPtr> TextArray(const Cells& cells, const Rows& rows, BufferPtr validity,
                           const TypePtr& type) {
  const TypePtr storage = types::WithoutExtension(type);
  const arrow::Type::type layout = types::LayoutOf(*storage);
  const bool fixed = layout == arrow::Type::FIXED_SIZE_BINARY;
  const std::string null(fixed ? storage->byte_width() : 0, '\0');
  const auto text = [&](int64_t row) {
    return cells.IsNull(row) ? std::string_view(null) : cells.texts[row];
  };
  int64_t bytes = 0;
  for (int64_t i = 0; i < rows.count; ++i) bytes += std::ssize(text(rows[i]));
  if (layout == arrow::Type::BINARY && bytes > INT32_MAX) {
    return Error(ErrorKind::kOther, "too much text for one array of ", *type);
  }
  ARROW_ASSIGN_OR_RAISE(const BufferPtr heap, arrow::AllocateBuffer(bytes));
  const auto fill = [&]<typename Offset>(Offset end) {
    std::vector<Offset> offsets(rows.count + 1);
    for (int64_t i = 0; i < rows.count; ++i) {
      const std::string_view value = text(rows[i]);
      value.copy(heap->mutable_data_as<char>() + end, value.size());
      offsets[i + 1] = end += value.size();
    }
    return arrow::Buffer::FromVector(std::move(offsets));
  };
  BufferPtr offsets = layout == arrow::Type::BINARY ? fill(int32_t{}) : fill(int64_t{});
  if (fixed) return arrow::ArrayData::Make(type, rows.count, {std::move(validity), heap});
  ArrayPtr array =
      arrow::ArrayData::Make(type, rows.count, {std::move(validity), std::move(offsets), heap});
  if (layout != arrow::Type::BINARY_VIEW) return array;
  array->type = arrow::large_binary();
  ARROW_ASSIGN_OR_RAISE(array, types::CastExactly(array, arrow::binary_view()));
  return types::WithType(array, type);
}

Result<ArrayPtr> ArrayOfRows(const Cells& cells, const Rows& rows, const TypePtr& type) {
  if (type->id() == arrow::Type::NA) return types::MakeNulls(type, rows.count);
  if (cells.form == Form::kEncoded) {
    std::vector<std::string_view> originals(rows.count);
    for (int64_t i = 0; i < rows.count; ++i) {
      if (!cells.IsNull(rows[i])) originals[i] = cells.originals[rows[i]];
    }
    return Decode(originals, type);
  }
  BufferPtr validity;
  if (cells.nulls != nullptr) {
    ARROW_ASSIGN_OR_RAISE(validity,
                          BufferOfEach(rows, [&](int64_t row) { return cells.nulls[row] == 0; }));
  }
  ArrayPtr array;
  if (cells.form == Form::kText) {
    ARROW_ASSIGN_OR_RAISE(array, TextArray(cells, rows, std::move(validity), type));
  } else {
    ARROW_ASSIGN_OR_RAISE(BufferPtr words, StoredWords(cells, rows, types::StorageOf(*type)));
    array = arrow::ArrayData::Make(type, rows.count, {std::move(validity), std::move(words)});
  }
  array->GetNullCount();
  return array;
}

}  // namespace

Result<ArrayPtr> ToArray(const Cells& cells, int64_t count, const TypePtr& type) {
  return ArrayOfRows(cells, {0, count}, type);
}

Result<ArrayPtr> ToArray(const Cells& cells, std::span<const uint32_t> rows, const TypePtr& type) {
  return ArrayOfRows(cells, {0, std::ssize(rows), rows.data()}, type);
}

}  // namespace skipstone::ops
